#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/rates.h"
#include "bench/settings.h"
#include "bench/timing.h"

// What sluice-bench prints and writes. docs/benchmarks.md explains the figures.
namespace sluice::bench {

struct Result {
  Trial trial;
  std::string device;
  std::vector<std::string> kernels;  // Such as "5x5", for each step.
  double pixels = 0;
  double multiply_adds = 0;
  Timing timing;
  std::optional<double> copy_ms;  // These two only on a GPU.
  std::optional<double> floor_ms;
  reference::Comparison error;
};

void Print(const ImageSettings& images, const Result& result, bool verify);
void PrintRates(const DeviceRates& rates);
std::string ToJson(const ImageSettings& images, const std::vector<Result>& results);

// Prints the GPU's properties and measured rates, and returns them as JSON.
std::string QueryDevice();

}  // namespace sluice::bench
