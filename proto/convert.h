#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "common/base/announced_files.h"
#include "proto/failure.h"
#include "sluice/info.h"
#include "sluice/recipe.h"
#include "sluice/report.h"
#include "sluice/v1/sluice.pb.h"

// Converts between Sluice's own types and their messages, for the server's RPC layer and the
// client.
namespace sluice::wire {

v1::Shape ToProto(const Shape& shape);
// As a stream's recipe, in which references have only their lengths.
v1::Recipe ToProto(const Recipe& recipe);
// The bytes that follow that as chunks, each distinct file once. They are the recipe's own.
std::vector<std::string_view> ReferenceFilesOf(const Recipe& recipe);
// As an image's own recipe, which holds its references.
v1::Recipe ToProto(const RecipeOverride& parts);
v1::Result ToProto(const Report& report, std::uint64_t length);
v1::ListFiltersResponse ToProto(const CatalogueInfo& catalogue);
v1::GetInfoResponse ToProto(const ServerInfo& info);

// The server reads requests with these. They throw for a value that this release does not know.
Shape ShapeFromRequest(const v1::Shape& shape);
// Each reference that is to come as chunks has no file, and is added to `files`. Where that is
// null, such a reference is refused.
Recipe RecipeFromRequest(const v1::Recipe& recipe, AnnouncedFiles* files = nullptr);
RecipeOverride OverrideFromRequest(const v1::Recipe& recipe);
// Of an ImageHeader. All of them, where it names none.
std::vector<int> ResultsFromRequest(const v1::ImageHeader& header, std::size_t extra_results);

// The client reads responses with these. Values from a later release pass through.
Report FromProto(const v1::Result& result);
CatalogueInfo FromProto(const v1::ListFiltersResponse& catalogue);
ServerInfo FromProto(const v1::GetInfoResponse& info);

}  // namespace sluice::wire
