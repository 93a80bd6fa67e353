#include "client/cli/profile_file.h"

#include <format>
#include <string>
#include <utility>

#include "common/base/small_file.h"
#include "sluice/status.h"

namespace sluice::cli {
namespace {

// The rest of a message's 4 MiB is for the steps.
constexpr std::size_t kMostProfileBytes = 3840 << 10;
constexpr std::size_t kHeaderBytes = 128;
constexpr std::size_t kSignatureOffset = 36;

}  // namespace

Profile ReadProfileFile(const std::filesystem::path& path) {
  try {
    std::string icc = ReadSmallFile(path);
    if (icc.size() < kHeaderBytes || icc.compare(kSignatureOffset, 4, "acsp") != 0) {
      throw Error(Reason::kBadOption, "it is not an ICC profile");
    }
    if (icc.size() > kMostProfileBytes) {
      throw Error(Reason::kBadOption, "it is past a profile's limit of 3.75 MiB");
    }
    return {std::move(icc)};
  } catch (const Error& error) {
    throw Error(Reason::kBadOption, std::format("--icc {}: {}; it takes srgb or a profile's file",
                                                path.string(), error.what()));
  }
}

}  // namespace sluice::cli
