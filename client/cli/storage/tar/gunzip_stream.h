#pragma once

#include <memory>

#include "client/cli/storage/source.h"

namespace sluice::cli {

// The same bytes, or for a gzip file those inside it. Unlike libarchive's filter, it checks their
// CRC.
std::unique_ptr<InputStream> Gunzipped(std::unique_ptr<InputStream> stream);

}  // namespace sluice::cli
