#include "server/pipeline/limits.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "common/base/extra_results.h"
#include "common/base/fields.h"
#include "common/plan/sized_plan.h"
#include "kernels/effort.h"
#include "sluice/status.h"

namespace sluice::server {
namespace {

constexpr std::uint64_t kMillion = 1'000'000;
constexpr std::uint64_t kBillion = 1'000'000'000;

std::string LimitText(std::string_view found, std::string_view limit, std::string_view flag) {
  return std::format("{}; the server's limit is {} ({})", found, limit, flag);
}

[[noreturn]] void RefuseLimit(Reason reason, std::string_view found, std::string_view limit,
                              std::string_view flag) {
  throw Error(reason, LimitText(found, limit, flag),
              reason == Reason::kBadStep ? fields::kSteps : "");
}

}  // namespace

std::string DescribeExcess(std::string_view what, double bytes, std::size_t limit,
                           std::string_view flag) {
  return LimitText(std::format("{} {:.0f} MiB", what, std::ceil(bytes / kMiB)),
                   std::format("{} MiB", limit / kMiB), flag);
}

void RefuseBytes(std::string_view what, double bytes, std::size_t limit, std::string_view flag) {
  throw Error(Reason::kTooLarge, DescribeExcess(what, bytes, limit, flag));
}

void Limits::CheckSteps(std::size_t count) const {
  if (std::cmp_less_equal(count, steps)) return;
  RefuseLimit(Reason::kBadStep, std::format("the chain has {} steps", count), std::to_string(steps),
              "--max-steps");
}

void Limits::CheckKernels(std::span<const Pass> passes) const {
  for (const Pass& pass : passes) {
    const Rect window = pass.Window().value_or(Rect{});
    if (std::max({window.width, window.height, window.depth}) <= kernel_side) continue;
    RefuseLimit(Reason::kBadStep, std::format("a step's kernel has {} taps", SizeText(window)),
                std::format("{} a side", kernel_side), "--max-kernel-side");
  }
}

void Limits::CheckFileBytes(std::uint64_t bytes) const {
  if (bytes <= image_bytes) return;
  RefuseBytes("the file has", static_cast<double>(bytes), image_bytes, "--max-image-mib");
}

void Limits::CheckPages(std::size_t count) const {
  if (std::cmp_less_equal(count, pages)) return;
  RefuseLimit(Reason::kTooLarge, std::format("the file has {} pages", count), std::to_string(pages),
              "--max-pages");
}

void Limits::CheckShape(const Shape& shape) const {
  if (shape.width > 0 && shape.height > 0 &&
      WholeImage(shape).area() > 1.0 * megapixels * kMillion) {
    RefuseLimit(Reason::kTooLarge,
                std::format("the image has {} pixels", SizeText(WholeImage(shape))),
                std::format("{} million", megapixels), "--max-megapixels");
  }
  CheckSides(shape);
  const double bytes = CountSamples(shape) * static_cast<double>(SampleBytes(shape.type));
  if (bytes > static_cast<double>(image_bytes)) {
    RefuseBytes("the image's pixels take", bytes, image_bytes, "--max-image-mib");
  }
}

void Limits::CheckStackBytes(std::size_t bytes) const {
  if (bytes <= image_bytes) return;
  RefuseBytes("the stack's pixels take at least", static_cast<double>(bytes), image_bytes,
              "--max-image-mib");
}

void Limits::CheckWork(const Plan& plan, const Shape& shape, double& billions) const {
  const SizedPlan sized(plan, shape);
  for (Value pass = 0; pass <= plan.result(); ++pass) {
    CheckShape(sized.ShapeOf(pass).WithType(shape.type));
  }
  billions += CpuMultiplyAdds(sized) / kBillion;
  if (billions <= work) return;
  RefuseLimit(
      Reason::kTooLarge,
      std::format("filtering this image takes {:.0f} billion multiply-adds", std::ceil(billions)),
      std::format("{} billion", work), "--max-work");
}

std::vector<Quantity> Limits::Describe() const {
  const auto count = [](int value) { return static_cast<std::uint64_t>(value); };
  return {{"max_image_bytes", image_bytes},
          {"max_pixels", megapixels * kMillion},
          {"max_pages", count(pages)},
          {"max_kernel_side", count(kernel_side)},
          {"max_dense_taps", kMaxDenseTaps},
          {"max_chain_steps", count(steps)},
          {"max_multiply_adds", work * kBillion},
          {"max_extra_results", kMaxExtraResults}};
}

}  // namespace sluice::server
