#include "kernels/cuda/implementations.h"

#include <algorithm>
#include <array>
#include <format>

#include "common/text.h"
#include "sluice/status.h"

namespace sluice::cuda {
namespace {

std::string UnlessDense(const Kernel& kernel) {
  if (kernel.tap_count() <= kMaxDenseTaps) return {};
  return std::format("it takes at most {} taps", kMaxDenseTaps);
}

std::string UnlessSeparable(const Kernel& kernel) {
  return kernel.separable() ? "" : "its taps are not the product of a row and a column";
}

constexpr std::array kImplementations{
    Implementation{"naive", PrepareNaive, UnlessDense},
    Implementation{"register", PrepareRegister, UnlessDense},
    Implementation{"separable", PrepareSeparable, UnlessSeparable},
};

std::string_view Fastest(const Kernel& kernel) {
  return kernel.separable() && std::min(kernel.width(), kernel.height()) > 3 ? "separable"
                                                                             : "register";
}

}  // namespace

std::vector<std::string> ImplementationNames() {
  std::vector<std::string> names{"auto"};
  for (const Implementation& row : kImplementations) names.emplace_back(row.name);
  return names;
}

const Implementation& Choose(std::string_view name, const Kernel& kernel) {
  if (name == "auto") name = Fastest(kernel);
  const auto* found = std::ranges::find(kImplementations, name, &Implementation::name);
  if (found == kImplementations.end()) {
    throw Error(Reason::kBadOption, UnknownName("implementation", name, ImplementationNames()));
  }
  if (const std::string obstacle = found->obstacle(kernel); !obstacle.empty()) {
    throw Error(Reason::kBadOption, std::format("implementation '{}' cannot run a {}x{} kernel: {}",
                                                name, kernel.width(), kernel.height(), obstacle));
  }
  return *found;
}

}  // namespace sluice::cuda
