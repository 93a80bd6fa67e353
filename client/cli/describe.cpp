#include "client/cli/describe.h"

#include <format>
#include <nlohmann/json.hpp>

#include "common/base/text.h"
#include "sluice/status.h"

namespace sluice::cli {
namespace {

std::string Row(std::string_view label, std::string_view text) {
  return Printable(std::format("{:<22} {}", label, text)) + '\n';
}

std::string ParameterRows(const std::vector<ParameterInfo>& parameters) {
  std::string rows;
  for (const ParameterInfo& parameter : parameters) {
    rows += Row(std::format("  {}={}", parameter.name, parameter.default_value), parameter.summary);
  }
  return rows;
}

std::string QuantityRows(const std::vector<Quantity>& quantities) {
  constexpr std::uint64_t kMib = 1 << 20;
  std::string rows;
  for (const auto& [name, value] : quantities) {
    const bool in_mib = name.ends_with("_bytes") && value >= kMib;
    rows += Row("  " + name,
                in_mib ? std::format("{} ({} MiB)", value, value / kMib) : std::to_string(value));
  }
  return rows;
}

}  // namespace

std::string DescribeFilters(const CatalogueInfo& catalogue, const std::string& name) {
  std::string text;
  std::vector<std::string> names;
  for (const FilterInfo& filter : catalogue.filters) {
    names.push_back(filter.name);
    if (name.empty() || filter.name == Lower(name)) {
      text += Row(filter.name, filter.summary) + ParameterRows(filter.parameters) + '\n';
    }
  }
  if (text.empty()) throw Error(Reason::kBadStep, UnknownName("filter", name, names));
  return text + "Every filter also takes\n" + ParameterRows(catalogue.common_parameters);
}

std::string DescribeServer(const ServerInfo& info) {
  return Row("version", info.version) +
         Row("back end", std::format("{} ({})", info.backend, info.backend_reason)) +
         Row("devices", Join(info.devices)) + Row("implementations", Join(info.implementations)) +
         Row("lanes", std::to_string(info.lanes)) +
         Row("codec threads", std::to_string(info.codec_threads)) + "limits\n" +
         QuantityRows(info.limits) + "in use\n" + QuantityRows(info.usage);
}

std::string ServerJson(const ServerInfo& info) {
  nlohmann::ordered_json json{{"version", info.version},
                              {"backend", info.backend},
                              {"backend_reason", info.backend_reason},
                              {"devices", info.devices},
                              {"implementations", info.implementations},
                              {"lanes", info.lanes},
                              {"codec_threads", info.codec_threads}};
  for (const auto& [name, value] : info.limits) json["limits"][name] = value;
  for (const auto& [name, value] : info.usage) json["usage"][name] = value;
  return json.dump(2) + '\n';
}

}  // namespace sluice::cli
