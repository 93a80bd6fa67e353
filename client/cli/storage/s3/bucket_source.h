#pragma once

#include <memory>

#include "client/cli/filter/settings.h"
#include "client/cli/storage/s3/s3_client.h"
#include "client/cli/storage/source.h"

namespace sluice::cli {

// Objects in buckets. It borrows both.
std::unique_ptr<Source> MakeBucketSource(const FilterCommand& command, S3Client& store);

}  // namespace sluice::cli
