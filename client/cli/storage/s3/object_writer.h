#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "client/cli/storage/s3/s3_client.h"
#include "client/cli/storage/sink.h"

namespace sluice::cli {

// A larger object is uploaded in parts of at least this size.
constexpr std::uint64_t kUploadPartBytes = 16 << 20;

// Writes an object of any size in bounded memory. `put` has the URL and the headers, and `size` is
// zero where it is not known. Commit returns once `done` has been called. It borrows the client,
// whose bucket must be open.
std::unique_ptr<OutputStream> CreateObject(S3Client& store, S3Request put, std::uint64_t size,
                                           Sink::Done done);

// Throws for an upload that has failed. A store that refuses one would refuse them all.
void CheckUpload(S3Reply reply, const std::string& url);

}  // namespace sluice::cli
