#pragma once

#include <memory>
#include <string>

#include "client/cli/storage/s3/s3_client.h"
#include "client/cli/storage/source.h"

namespace sluice::cli {

// An object of any size, of which several ranges are fetched ahead of its reader. It borrows the
// client, whose bucket must be open.
std::unique_ptr<InputStream> OpenObject(S3Client& store, std::string url);

}  // namespace sluice::cli
