#pragma once

namespace sluice::cli {

enum class ExitStatus { kDone = 0, kImagesFailed = 1, kWrongUsage = 2, kNoServer = 3 };

}  // namespace sluice::cli
