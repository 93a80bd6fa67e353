#pragma once

#include <memory>
#include <string>

#include "client/cli/storage/s3/s3_client.h"
#include "client/cli/storage/sink.h"
#include "client/cli/storage/source.h"

// Objects of any size, in bounded memory. Each borrows the client, whose bucket must be open.
namespace sluice::cli {

// It fetches several ranges ahead of its reader.
std::unique_ptr<InputStream> OpenObject(S3Client& store, std::string url);

// A multipart upload. `put` has the URL and the headers. Commit returns once `done` has been
// called.
std::unique_ptr<OutputStream> CreateObject(S3Client& store, S3Request put, Sink::Done done);

// Throws for an upload that has failed. A store that refuses one would refuse them all.
void CheckUpload(S3Reply reply, const std::string& url);

}  // namespace sluice::cli
