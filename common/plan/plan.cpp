#include "common/plan/plan.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <set>
#include <tuple>

namespace sluice {
namespace {

auto Geometry(const Kernel& kernel) {
  return std::tuple(kernel.width(), kernel.height(), kernel.anchor_x(), kernel.anchor_y(),
                    kernel.separable());
}

bool RunsAlike(const Correlation& one, const Correlation& other) {
  return one.sampling == other.sampling && one.finish == other.finish &&
         one.direct == other.direct && Geometry(*one.kernel) == Geometry(*other.kernel);
}

template <class Other>
bool RunsAlike(const Other& one, const Other& other) {
  return one == other;
}

bool Alike(const Pass& first, const Pass& second) {
  const auto wiring = [](const Pass& pass) {
    return std::tuple(pass.step, pass.source, pass.second, pass.operation.index());
  };
  const auto same = [&]<class Kind>(const Kind& one) {
    return RunsAlike(one, std::get<Kind>(second.operation));
  };
  return wiring(first) == wiring(second) && std::visit(same, first.operation);
}

}  // namespace

double ImageKind::RangeGain() const {
  if (type == SampleType::kU8 && output_type == SampleType::kU16) return 257;
  return type == SampleType::kU16 && output_type == SampleType::kU8 ? 1.0 / 257 : 1;
}

std::optional<float> ImageKind::OutputNodata() const {
  if (!nodata || RangeGain() == 1) return nodata;
  return static_cast<float>(std::round(*nodata * RangeGain()));
}

bool ImageKind::operator==(const ImageKind& other) const {
  const bool both_nan = nodata && other.nodata && IsNaN(*nodata) && IsNaN(*other.nodata);
  return std::tie(type, channels, alpha, output_type, turned, names_nodata) ==
             std::tie(other.type, other.channels, other.alpha, other.output_type, other.turned,
                      other.names_nodata) &&
         (nodata == other.nodata || both_nan);
}

const Kernel* Pass::kernel() const {
  const auto* correlation = std::get_if<Correlation>(&operation);
  return correlation != nullptr ? correlation->kernel.get() : nullptr;
}

Sampling Pass::sampling() const {
  const auto sampling = [](const auto& kind) -> Sampling {
    if constexpr (requires { kind.sampling; }) return kind.sampling;
    return {};
  };
  return std::visit(sampling, operation);
}

std::vector<int> Footprint::Reaches() const {
  const std::int64_t across = width / 2;
  const std::int64_t tall = height / 2;
  std::vector<int> reaches;
  for (std::int64_t down = 0, reach = across; down <= tall; ++down) {
    while (round && reach * reach * tall * tall > across * across * (tall * tall - down * down))
      --reach;
    reaches.push_back(static_cast<int>(reach));
  }
  return reaches;
}

Footprint Pass::Window() const {
  if (const Kernel* taps = kernel()) return {taps->width(), taps->height()};
  const auto window = [](const auto& kind) -> Footprint {
    if constexpr (requires { kind.window; }) return kind.window;
    return {};
  };
  return std::visit(window, operation);
}

std::vector<Shape> Plan::Shapes(const Shape& input) const {
  std::vector<Shape> shapes;
  shapes.reserve(passes.size());
  const auto of = [&](Value value) { return value == kInput ? input : shapes[value]; };
  for (const Pass& pass : passes) {
    Shape shape = of(pass.source).WithType(pass.output_type);
    if (const auto* resample = std::get_if<Resample>(&pass.operation)) {
      const auto side = resample->vertical ? &Shape::height : &Shape::width;
      shape.*side = resample->sizing.Apply(of(pass.second)).*side;
    }
    shapes.push_back(shape);
  }
  return shapes;
}

bool Plan::resizes() const {
  return std::ranges::any_of(
      passes, [](const Pass& pass) { return std::holds_alternative<Resample>(pass.operation); });
}

bool Plan::BatchesWith(const Plan& other) const {
  return this == &other || (kind == other.kind && implementation == other.implementation &&
                            std::ranges::equal(passes, other.passes, Alike));
}

std::vector<const Kernel*> KernelsOf(const Plan& plan) {
  std::vector<const Kernel*> kernels;
  std::set<const Kernel*> seen{nullptr};
  for (const Pass& pass : plan.passes) {
    if (seen.insert(pass.kernel()).second) kernels.push_back(pass.kernel());
  }
  return kernels;
}

}  // namespace sluice
