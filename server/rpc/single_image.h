#pragma once

#include <grpcpp/support/server_callback.h>

#include "server/rpc/call.h"
#include "sluice/v1/sluice.pb.h"

namespace sluice::server {

// Runs one `FilterImage` call through an intake of its own. The reactor owns itself.
grpc::ServerUnaryReactor* FilterSingleImage(Call call, const v1::FilterImageRequest& request,
                                            v1::FilterImageResponse& response);

}  // namespace sluice::server
