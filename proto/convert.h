#pragma once

#include <cstdint>

#include "proto/failure.h"
#include "sluice/info.h"
#include "sluice/recipe.h"
#include "sluice/report.h"
#include "sluice/v1/sluice.pb.h"

// Converts between Sluice's own types and their messages, for the server's RPC layer and the
// client.
namespace sluice::wire {

v1::Shape ToProto(const Shape& shape);
v1::Recipe ToProto(const Recipe& recipe);
v1::Recipe ToProto(const RecipeOverride& parts);
v1::Result ToProto(const Report& report, std::uint64_t length);
v1::ListFiltersResponse ToProto(const CatalogueInfo& catalogue);
v1::GetInfoResponse ToProto(const ServerInfo& info);

// The server reads requests with these. They throw for a value that this release does not know.
Shape ShapeFromRequest(const v1::Shape& shape);
Recipe RecipeFromRequest(const v1::Recipe& recipe);
RecipeOverride OverrideFromRequest(const v1::Recipe& recipe);

// The client reads responses with these. Values from a later release pass through.
Report FromProto(const v1::Result& result);
CatalogueInfo FromProto(const v1::ListFiltersResponse& catalogue);
ServerInfo FromProto(const v1::GetInfoResponse& info);

}  // namespace sluice::wire
