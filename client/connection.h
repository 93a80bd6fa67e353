#pragma once

#include <memory>

#include "sluice/client.h"
#include "sluice/v1/sluice.grpc.pb.h"

namespace sluice::client {

// A stub with a connection of its own, which opens with the first call.
std::unique_ptr<v1::FilterService::Stub> Connect(const ClientOptions& options);

// What to throw for a call that ended with `status` before it had its first answer.
Error CallError(const ClientOptions& options, const grpc::Status& status);

}  // namespace sluice::client
