#include <algorithm>
#include <cmath>
#include <format>
#include <memory>

#include "common/base/text.h"
#include "common/filters/chain.h"
#include "common/filters/taps_text.h"
#include "tests/fuzz/targets.h"

namespace sluice::fuzz {
namespace {

const std::array kKinds{ImageKind{SampleType::kU8, 3, false, SampleType::kU8},
                        ImageKind{SampleType::kU8, 4, true, SampleType::kU16},
                        ImageKind{SampleType::kU16, 2, true, SampleType::kU8},
                        ImageKind{SampleType::kI16, 5, false, SampleType::kF32}};

bool AreFinite(std::span<const float> numbers) {
  return std::ranges::all_of(numbers, [](float number) { return std::isfinite(number); });
}

// The back ends run dense taps or factors, as suits them, so the two must agree.
void CheckKernel(const Kernel& kernel) {
  Require(std::max(kernel.width(), kernel.height()) <= kMaxKernelSide);
  Require(kernel.anchor_x() >= 0 && kernel.anchor_x() < kernel.width());
  Require(kernel.anchor_y() >= 0 && kernel.anchor_y() < kernel.height());
  Require(std::isfinite(kernel.AbsoluteSum()));
  if (!kernel.separable()) return;
  Require(std::ssize(kernel.row()) == kernel.width() && AreFinite(kernel.row()));
  Require(std::ssize(kernel.column()) == kernel.height() && AreFinite(kernel.column()));
  if (kernel.tap_count() > 200) return;
  const std::vector<float> dense = kernel.Dense();
  const double tolerance = 1e-5 * kernel.AbsoluteSum() + 1e-40;
  for (std::size_t i = 0; i < dense.size(); ++i) {
    const double across = kernel.row()[i % kernel.width()];
    Require(std::abs(dense[i] - across * kernel.column()[i / kernel.width()]) <= tolerance);
  }
}

void CheckOperation(const Correlation& correlation) {
  const Epilogue& epilogue = correlation.epilogue;
  Require(AreFinite(
      std::array{epilogue.gain, epilogue.input_gain, epilogue.offset, epilogue.kept_gain}));
  CheckKernel(*correlation.kernel);
}

void CheckOperation(const AlphaResolve& resolve) {
  Require(AreFinite(
      std::array{resolve.epilogue.gain, resolve.epilogue.offset, resolve.epilogue.kept_gain}));
}

// The rest have no taps.
template <class Other>
void CheckOperation(const Other& /*operation*/) {}

int WidestSide(const Plan& plan) {
  int side = 0;
  for (const Pass& pass : plan.passes) {
    if (std::holds_alternative<Bleed>(pass.operation)) continue;  // It reaches as far as a step.
    const Rect window = pass.Window().value_or(Rect{});
    side = std::max({side, window.width, window.height});
  }
  return side;
}

// A chain that was accepted has a plan for every kind of image, within its widest plan.
void CheckPlans(const Chain& chain) {
  const bool needs_colours = std::ranges::any_of(chain.WidestPlan()->passes, [](const Pass& pass) {
    return std::holds_alternative<Grey>(pass.operation);
  });
  for (const ImageKind& kind : kKinds) {
    if (needs_colours && kind.channels > 4) continue;
    const std::shared_ptr<const Plan> plan = chain.PlanFor(kind);
    Require(plan->steps == std::ssize(chain.steps()));
    for (const Pass& pass : plan->passes) {
      std::visit([](const auto& operation) { CheckOperation(operation); }, pass.operation);
    }
    Require(WidestSide(*plan) <= WidestSide(*chain.WidestPlan()));
    Require(plan->passes.back().output_type == kind.output_type);
  }
}

std::string Spelled(const Taps& taps, char row_end) {
  std::string text;
  for (std::size_t i = 0; i < taps.values.size(); ++i) {
    text += std::format("{}{}", double{taps.values[i]}, (i + 1) % taps.width == 0 ? row_end : ' ');
  }
  return text;
}

// Nothing where the file is refused.
std::optional<Taps> TapsOf(std::string_view text) {
  std::optional<Taps> taps;
  Accepts({Reason::kBadStep}, [&] { taps = ParseTapsFile(text); });
  return taps;
}

}  // namespace

bool Steps(std::string_view text) {
  std::vector<Step> steps;
  for (const std::string_view line : Split(text, '\n')) steps.push_back({std::string(line)});
  std::unique_ptr<Chain> chain;
  Accepts({Reason::kBadStep}, [&] { chain = std::make_unique<Chain>(steps, Options{}); });
  if (chain) CheckPlans(*chain);
  return chain != nullptr;
}

bool KernelFile(std::string_view text) {
  const std::optional<Taps> taps = TapsOf(text);

  // How an editor saves a file makes no difference.
  if (text.find_first_of("\r\xef") == std::string_view::npos) {
    std::string saved = "\xef\xbb\xbf";
    for (const std::string_view line : Split(text, '\n')) saved.append(line).append("\r\n");
    Require(TapsOf(saved) == taps);
  }
  if (!taps) return false;

  Require(ParseTapsFile(Spelled(*taps, '\n')) == *taps);
  Require(ParseInlineTaps(Spelled(*taps, ';')) == *taps);
  CheckPlans(Chain({{"kernel", taps}}, {}));
  return true;
}

}  // namespace sluice::fuzz
