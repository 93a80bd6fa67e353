#pragma once

#include <string>

#include "sluice/info.h"

// The text of `sluice filters` and `sluice info`.
namespace sluice::cli {

// Describes the filter `name`, or every filter if that is empty. Throws kBadStep for an unknown
// one.
std::string DescribeFilters(const CatalogueInfo& catalogue, const std::string& name);

std::string DescribeServer(const ServerInfo& info);
std::string ServerJson(const ServerInfo& info);

}  // namespace sluice::cli
