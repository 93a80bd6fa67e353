#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/server_callback.h>

#include <memory>

#include "server/rpc/call.h"

namespace sluice::server {

class UnaryCall : public grpc::ServerUnaryReactor, public WatchedCall {};

// Starts a `FilterImage` call, which owns itself until gRPC is done with it.
std::shared_ptr<UnaryCall> FilterSingleImage(grpc::CallbackServerContext& context, Call call,
                                             const v1::FilterImageRequest& request,
                                             v1::FilterImageResponse& response);

}  // namespace sluice::server
