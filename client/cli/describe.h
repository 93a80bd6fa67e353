#pragma once

#include <string>

#include "sluice/info.h"

// The text of `sluice filters` and `sluice info`.
namespace sluice::cli {

// Every filter where `name` is empty. Throws kBadStep for one that is not in the catalogue.
std::string DescribeFilters(const CatalogueInfo& catalogue, const std::string& name);

std::string DescribeServer(const ServerInfo& info);
std::string ServerJson(const ServerInfo& info);

}  // namespace sluice::cli
