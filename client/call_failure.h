#pragma once

#include <grpcpp/support/status.h>

#include <string>

#include "sluice/client.h"

namespace sluice::client {

// Why a call had no first answer: names the address, and the option to change where there is one.
std::string ExplainFailure(const ClientOptions& options, const grpc::Status& status);

}  // namespace sluice::client
