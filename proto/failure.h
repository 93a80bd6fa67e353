#pragma once

#include <grpcpp/support/status.h>

#include <optional>
#include <string>
#include <string_view>

#include "sluice/status.h"
#include "sluice/v1/sluice.pb.h"

// A Status on the wire: as the Failure in an image's result, or as the status that ends a call.
namespace sluice::wire {

// Its message gives the suggestions in the proto's names, for a client that reads only that.
v1::Failure ToProto(const Status& status);
// Reasons, fields and values from a later release pass through.
Status FromProto(const v1::Failure& failure);

// The status that ends a call for this cause, with the Failure in its details.
grpc::Status ToGrpc(const Status& status);
// The Failure in a status's details. A proxy, gRPC itself and a server of release 0.1 send none.
std::optional<Status> FromGrpc(const grpc::Status& status);

// The proto's entry for a value as a Suggestion has it: FORMAT_TIFF for `tif` in `encoding.format`.
// Null unless the field is an enum that has this value.
const google::protobuf::EnumValueDescriptor* FindEnumValue(std::string_view field,
                                                           const std::string& value);

}  // namespace sluice::wire
