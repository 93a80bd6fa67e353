#include "bench/report.h"

#include <format>
#include <iostream>
#include <nlohmann/json.hpp>

#include "common/base/names.h"
#include "common/base/text.h"

namespace sluice::bench {
namespace {

using Json = nlohmann::ordered_json;

double Throughput(const Result& result) { return result.pixels / result.timing.milliseconds / 1e3; }

template <class T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

std::string Dump(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace

void Print(const ImageSettings& images, const Result& result, bool verify) {
  const Trial& trial = result.trial;
  const Shape& shape = images.shape;
  std::cout << std::format(
      "\n{}{}: {} x {}{}x{}x{} {}, {}{}, {} border; ran {} on {}\n",
      Printable(trial.implementation),
      trial.lanes ? std::format(" with {} lanes", *trial.lanes) : "", images.count,
      images.mixed ? "about " : "", shape.width, shape.height, shape.channels, Name(shape.type),
      std::format("{}kernel {}", trial.alpha ? "with alpha, " : "", Join(result.kernels, " then ")),
      trial.own_taps ? " for each image" : "", Name(trial.border),
      Join(result.timing.implementations), result.device);
  if (trial.implementation == "bonus" && result.timing.implementations.front() != "fused") {
    std::cout << "Not fused: these steps run one by one, as fusing gains only for small kernels\n";
  }
  std::cout << std::format("Average (ms): {:.4f}\nThroughput (MPix/s): {:.1f}\n",
                           result.timing.milliseconds, Throughput(result));
  if (result.floor_ms) {
    std::cout << std::format("Floor (ms): {:.4f}; this is {:.2f} times that\n", *result.floor_ms,
                             result.timing.milliseconds / *result.floor_ms);
  }
  const reference::Comparison& error = result.error;
  std::cout << std::format("Max error: {:.3g} (tolerance {:.6g}, {} samples checked)\n",
                           error.max_error, error.tolerance, error.compared);
  if (verify || !error.ok()) std::cout << (error.ok() ? "PASS" : "FAIL: " + error.worst) << '\n';
  std::cout.flush();
}

void PrintRates(const DeviceRates& rates) {
  std::cout << std::format("Measured for the floors: copy {:.0f} GB/s, FP32 {:.1f} TFLOP/s\n",
                           rates.copy_bytes_per_s / 1e9, rates.flop_per_s / 1e12);
}

std::string ToJson(const ImageSettings& images, const std::vector<Result>& results) {
  Json rows = Json::array();
  for (const Result& result : results) {
    const Trial& trial = result.trial;
    rows.push_back({{"impl", trial.implementation},
                    {"k", trial.k},
                    {"ms", result.timing.milliseconds},
                    {"mpix_per_s", Throughput(result)},
                    {"floor_ms", OrNull(result.floor_ms)},
                    {"copy_ms", OrNull(result.copy_ms)},
                    {"max_error", result.error.max_error},
                    {"tolerance", result.error.tolerance},
                    {"pass", result.error.ok()},
                    {"samples_checked", result.error.compared},
                    {"ran", result.timing.implementations},
                    {"device", result.device},
                    {"n", images.count},
                    {"h", images.shape.height},
                    {"w", images.shape.width},
                    {"channels", images.shape.channels},
                    {"type", Name(images.shape.type)},
                    {"alpha", trial.alpha},
                    {"mixed", images.mixed},
                    {"pixels", result.pixels},
                    {"multiply_adds", result.multiply_adds},
                    {"filters", trial.filters},
                    {"kernels", result.kernels},
                    {"own_taps", trial.own_taps},
                    {"border", Name(trial.border)},
                    {"lanes", OrNull(trial.lanes)}});
  }
  return Dump(rows);
}

std::string QueryDevice() {
  cudaDeviceProp gpu{};
  cuda::Check(cudaGetDeviceProperties(&gpu, 0), "no usable GPU");
  const double clock_hz = cuda::DeviceAttribute(cudaDevAttrClockRate) * 1e3;
  const double memory_hz = cuda::DeviceAttribute(cudaDevAttrMemoryClockRate) * 1e3;
  const int lanes_in_sm = gpu.major * 10 + gpu.minor <= 80 ? 64 : 128;
  const DeviceRates device = MeasureDevice();
  const LinkRates link = MeasureLink();
  const Json query{
      {"name", static_cast<const char*>(gpu.name)},
      {"compute_capability", std::format("{}.{}", gpu.major, gpu.minor)},
      {"sms", gpu.multiProcessorCount},
      {"clock_mhz", clock_hz / 1e6},
      {"memory_mib", gpu.totalGlobalMem >> 20},
      {"l2_kib", gpu.l2CacheSize >> 10},
      {"shared_kib_per_sm", gpu.sharedMemPerMultiprocessor >> 10},
      {"constant_kib", gpu.totalConstMem >> 10},
      {"registers_per_sm", gpu.regsPerMultiprocessor},
      {"threads_per_sm", gpu.maxThreadsPerMultiProcessor},
      {"copy_engines", gpu.asyncEngineCount},
      {"theoretical_gb_per_s", 2 * memory_hz * gpu.memoryBusWidth / 8 / 1e9},
      {"copy_gb_per_s", device.copy_bytes_per_s / 1e9},
      {"theoretical_fp32_tflop_per_s", 2 * clock_hz * lanes_in_sm * gpu.multiProcessorCount / 1e12},
      {"fp32_tflop_per_s", device.flop_per_s / 1e12},
      {"pcie_up_gb_per_s", link.up_bytes_per_s / 1e9},
      {"pcie_down_gb_per_s", link.down_bytes_per_s / 1e9},
      {"pcie_both_ways_gb_per_s", link.both_ways_bytes_per_s / 1e9}};
  for (const auto& [key, value] : query.items()) {
    std::string text = value.is_string() ? value.get<std::string>() : value.dump();
    if (value.is_number_float()) text = std::format("{:.1f}", value.get<double>());
    std::cout << std::format("{:30} {}\n", key, text);
  }
  return Dump(query);
}

}  // namespace sluice::bench
