#include "client/cli/load/json.h"

#include <nlohmann/json.hpp>

#include "common/base/text.h"

namespace sluice::cli {
namespace {

using Json = nlohmann::ordered_json;

Json Times(const Histogram& times) {
  const bool any = times.count() > 0;
  Json json;
  json["mean"] = any ? Json(Milliseconds(times.Mean())) : Json();
  for (const auto& [name, fraction] : kPercentiles) {
    json[name] = any ? Json(Milliseconds(times.Quantile(fraction))) : Json();
  }
  return json;
}

void AddErrors(const Figures& figures, Json& json) {
  json["errors"] = json["errors"].get<std::uint64_t>() + figures.ErrorCount();
  for (const auto& [status, same] : figures.errors) {
    Json& counts = json["errors_by_status"];
    counts[status] = counts.value(status, std::uint64_t{0}) + same.count;
  }
}

Json LevelJson(const Figures& figures) {
  const Statistics& results = figures.results;
  Json json;
  json["concurrency"] = figures.level.concurrency > 0 ? Json(figures.level.concurrency) : Json();
  json["rate"] = figures.level.rate > 0 ? Json(figures.level.rate) : Json();
  json["images"] = figures.images;
  json["seconds"] = Histogram::Seconds(figures.elapsed).count();
  json["images_per_s"] = figures.PerSecond(results.written);
  json["mpix_per_s"] = figures.PerSecond(results.pixels) / 1e6;
  json["input_gb_per_s"] = figures.PerSecond(figures.input_bytes) / 1e9;
  json["output_gb_per_s"] = figures.PerSecond(figures.output_bytes) / 1e9;
  json["errors"] = 0;
  json["errors_by_status"] = Json::object();
  AddErrors(figures, json);
  json["latency_ms"] = Times(figures.latency);
  json["results"] = results.written;
  json["shared_memory"] = results.shared;
  json["gpu_decoded"] = results.gpu_decoded;
  json["gpu_encoded"] = results.gpu_encoded;
  json["implementations"] = results.implementations;
  for (const char* key : {"stages_ms", "busy", "batch_sizes"}) json[key] = Json::object();
  for (std::size_t i = 0; i < results.stages.size(); ++i) {
    if (results.stages[i].count() > 0)
      json["stages_ms"][StageNames()[i]] = Times(results.stages[i]);
  }
  for (const auto& [name, busy] : figures.busy) {
    if (name != kCpuCodecs) json["busy"][name] = busy;
    if (name == kCpuCodecs && busy > 0) json["busy"]["cpu_codecs"] = busy;
  }
  for (const auto& [size, count] : results.batch_sizes) {
    json["batch_sizes"][std::to_string(size)] = count;
  }
  json["verify"] = nullptr;
  if (const auto& verdict = figures.verdict) {
    json["verify"] = {
        {"right", verdict->right}, {"wrong", verdict->wrong}, {"unchecked", verdict->unchecked}};
  }
  json["warnings"] = Json::object();
  for (const auto& [kind, count] : results.warnings.by_kind()) {
    json["warnings"][Printable(kind)] = count;
  }
  return json;
}

}  // namespace

std::string LoadJson(const LoadResults& results) {
  Json json = LevelJson(results.levels.back());
  for (std::size_t i = 0; i + 1 < results.levels.size(); ++i) AddErrors(results.levels[i], json);
  json["complete"] = results.ending.ok();
  json["date"] = results.date;
  json["version"] = Version();
  json["workload"] = Printable(results.workload);
  json["mean_input_bytes"] = results.mean_input_bytes;
  json["connections"] = results.connections;
  json["server"] = {
      {"address", results.address.empty() ? Json() : Json(Printable(results.address))},
      {"version", results.server.version},
      {"backend", results.server.backend},
      {"devices", results.server.devices},
      {"lanes", results.server.lanes}};
  for (const Figures& figures : results.levels) json["levels"].push_back(LevelJson(figures));
  return json.dump(2) + '\n';
}

}  // namespace sluice::cli
