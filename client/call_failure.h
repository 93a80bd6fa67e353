#pragma once

#include <grpcpp/support/status.h>

#include "sluice/client.h"

namespace sluice::client {

// Why a call ended before its first answer. That is kBadRequest where the server refused the
// recipe. Otherwise it is kUnavailable, and names the address and any option that would help.
Status ExplainFailure(const ClientOptions& options, const grpc::Status& status);

}  // namespace sluice::client
