#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/server_callback.h>

#include <cstddef>
#include <memory>

#include "server/rpc/call.h"

namespace sluice::server {

// On the wire a unary call is a stream of one message each way. Served as such, it reaches the
// service before its request does, so one that never arrives whole is still bounded and logged.
using UnaryReactor = grpc::ServerBidiReactor<v1::FilterImageRequest, v1::FilterImageResponse>;

class UnaryCall : public UnaryReactor, public WatchedCall {};

// Starts a `FilterImage` call, which owns itself until gRPC is done with it.
std::shared_ptr<UnaryCall> FilterSingleImage(grpc::CallbackServerContext& context, Call call,
                                             std::size_t max_message_bytes);

}  // namespace sluice::server
