#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "common/filters/chain.h"
#include "sluice/image.h"
#include "sluice/info.h"

namespace sluice::server {

constexpr std::size_t kMiB = std::size_t{1} << 20;

// What one recipe or image may ask of the server. Each check throws an Error that names the flag:
// kBadStep for a recipe, and kTooLarge for an image.
struct Limits {
  std::size_t image_bytes = 8192 * kMiB;
  int megapixels = 4000;
  int pages = 10'000;
  int kernel_side = 4095;
  int steps = 64;
  int work = 50'000;  // Billions of multiply-adds.

  void CheckSteps(std::size_t count) const;
  void CheckKernels(std::span<const Pass> passes) const;
  void CheckFileBytes(std::uint64_t bytes) const;
  void CheckPages(std::size_t count) const;
  void CheckShape(const Shape& shape) const;
  void CheckStackBytes(std::size_t bytes) const;
  // Also checks the shapes that the plan gives it. Counts billions of multiply-adds, on top of
  // those of earlier pages.
  void CheckWork(const Plan& plan, const Shape& shape, double& billions) const;

  [[nodiscard]] std::vector<Quantity> Describe() const;
};

// "the file has 12 MiB; the server's limit is 8 MiB (--file-mib)"
std::string DescribeExcess(std::string_view what, double bytes, std::size_t limit,
                           std::string_view flag);
// Throws that, as kTooLarge.
[[noreturn]] void RefuseBytes(std::string_view what, double bytes, std::size_t limit,
                              std::string_view flag);

}  // namespace sluice::server
