#include "client/cli/describe_taps.h"

#include <algorithm>
#include <cstdlib>
#include <format>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "common/filters/chain.h"

namespace sluice::cli {
namespace {

// Of what is larger, only the middle is shown.
constexpr int kShownSide = 15;
constexpr int kShownFactorTaps = 33;
constexpr int kShownWindowSide = 41;
// A larger separable kernel is shown as its factors.
constexpr int kLargestUnfactored = 9;

// sum(gain * correlation) + input_gain * input + offset
struct Linear {
  struct Term {
    const Kernel* kernel;
    double gain;
  };

  void Add(const Linear& other, double factor) {
    if (factor == 0) return;
    for (const Term& term : other.terms) terms.push_back({term.kernel, term.gain * factor});
    input_gain += other.input_gain * factor;
    offset += other.offset * factor;
  }

  std::vector<Term> terms;
  double input_gain = 0;
  double offset = 0;
};

std::optional<Linear> LinearOf(const Plan& plan, Value value) {
  if (value == kInput) return Linear{.input_gain = 1};
  const Pass& pass = plan.passes[value];
  if (const auto* correlation = std::get_if<Correlation>(&pass.operation)) {
    if (pass.input != kInput) return std::nullopt;
    const Epilogue& epilogue = correlation->epilogue;
    return Linear{{{pass.kernel(), epilogue.gain}}, epilogue.input_gain, epilogue.offset};
  }
  const auto* pointwise = std::get_if<Pointwise>(&pass.operation);
  if (pointwise == nullptr || pointwise->absolute) return std::nullopt;
  const auto* sum = std::get_if<point::WeightedSum>(&pointwise->function);
  if (sum == nullptr) return std::nullopt;
  const std::optional<Linear> a = LinearOf(plan, pass.input);
  const std::optional<Linear> b = LinearOf(plan, pass.second_input);
  if (!a || !b) return std::nullopt;
  Linear linear{.offset = pointwise->epilogue.offset};
  linear.Add(*a, sum->a_weight * pointwise->epilogue.gain);
  linear.Add(*b, sum->b_weight * pointwise->epilogue.gain);
  return linear;
}

// The middle of a grid, in columns of one width.
std::string Grid(int width, int height, int most,
                 const std::function<std::string(int x, int y)>& cell) {
  const int columns = std::min(width, most);
  const int rows = std::min(height, most);
  std::vector<std::string> cells;
  std::size_t widest = 0;
  for (int y = 0; y < rows; ++y) {
    for (int x = 0; x < columns; ++x) {
      cells.push_back(cell(x + (width - columns) / 2, y + (height - rows) / 2));
      widest = std::max(widest, cells.back().size());
    }
  }
  std::string text;
  if (columns < width || rows < height) text = std::format("The middle {}x{}:\n", columns, rows);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    text += std::format(" {:>{}}{}", cells[i], widest, (i + 1) % columns == 0 ? "\n" : "");
  }
  return text;
}

// Adding zero turns -0 into 0.
std::string TapText(double tap) { return std::format("{:.6g}", tap + 0.0); }

std::string Factors(const Linear::Term& term, double input_gain) {
  const auto factor = [](std::span<const float> taps, double gain) {
    return Grid(static_cast<int>(taps.size()), 1, kShownFactorTaps,
                [&](int x, int /*y*/) { return TapText(taps[x] * gain); });
  };
  return "The product of this row\n" + factor(term.kernel->row(), term.gain) + "and this column\n" +
         factor(term.kernel->column(), 1) +
         (input_gain == 0 ? "" : std::format("plus {} at the anchor\n", TapText(input_gain)));
}

// The terms of one step are centred on one another.
std::string LinearText(const Linear& linear) {
  int width = 1;
  int height = 1;
  int anchor_x = 0;
  int anchor_y = 0;
  std::vector<std::vector<float>> dense;
  for (const auto& [kernel, gain] : linear.terms) {
    width = std::max(width, kernel->width());
    height = std::max(height, kernel->height());
    anchor_x = std::max(anchor_x, kernel->anchor_x());
    anchor_y = std::max(anchor_y, kernel->anchor_y());
    const bool factored = kernel->separable() && kernel->tap_count() > kShownSide * kShownSide;
    dense.push_back(factored ? std::vector<float>() : kernel->Dense());
  }
  const auto tap = [&](int x, int y) {
    double sum = x == anchor_x && y == anchor_y ? linear.input_gain : 0;
    for (std::size_t i = 0; i < dense.size(); ++i) {
      const auto& [kernel, gain] = linear.terms[i];
      const int across = x - anchor_x + kernel->anchor_x();
      const int down = y - anchor_y + kernel->anchor_y();
      if (across < 0 || down < 0 || across >= kernel->width() || down >= kernel->height()) continue;
      sum += gain * (dense[i].empty() ? kernel->row()[across] * kernel->column()[down]
                                      : dense[i][down * kernel->width() + across]);
    }
    return TapText(sum);
  };
  const bool as_factors = linear.terms.size() == 1 && linear.terms[0].kernel->separable() &&
                          std::max(width, height) > kLargestUnfactored;
  return std::format("Taps: {}x{}, anchor at column {}, row {}\n", width, height, anchor_x,
                     anchor_y) +
         (as_factors ? Factors(linear.terms[0], linear.input_gain)
                     : Grid(width, height, kShownSide, tap)) +
         (linear.offset == 0 ? "" : std::format("Then {} is added\n", TapText(linear.offset)));
}

// A large rectangle runs as a row and a column.
std::string WindowText(const Plan& plan) {
  std::optional<Footprint> widest;
  const auto add = [&](const auto& kind) {
    if constexpr (requires { kind.window; }) {
      const Footprint so_far = widest.value_or(Footprint{});
      widest = {std::max(so_far.width, kind.window.width),
                std::max(so_far.height, kind.window.height), so_far.round || kind.window.round};
    }
  };
  for (const Pass& pass : plan.passes) std::visit(add, pass.operation);
  if (!widest) return "";
  const Footprint window = *widest;
  const std::vector<int> reaches = window.Reaches();
  return std::format("Window: {}x{}\n", window.width, window.height) +
         Grid(window.width, window.height, kShownWindowSide, [&](int x, int y) {
           const int reach = reaches[std::abs(y - window.height / 2)];
           return std::abs(x - window.width / 2) <= reach ? "1" : "0";
         });
}

std::string PlanText(Plan plan) {
  if (KernelsOf(plan.passes).empty()) return WindowText(plan);
  std::string absolute;
  if (auto* last = std::get_if<Pointwise>(&plan.passes.back().operation);
      last != nullptr && last->absolute) {
    absolute = std::format("Then the absolute value, times {}, plus {}\n",
                           TapText(last->epilogue.gain), TapText(last->epilogue.offset));
    *last = {.function = last->function};
  }
  if (const auto linear = LinearOf(plan, static_cast<Value>(plan.passes.size()) - 1)) {
    return LinearText(*linear) + absolute;
  }
  std::string text = "It is not linear, but is built on these taps\n";
  std::string previous;
  for (const Kernel* kernel : KernelsOf(plan.passes)) {
    const std::string taps = LinearText({.terms = {{kernel, 1}}});
    if (taps != std::exchange(previous, taps)) text += taps;
  }
  return text;
}

}  // namespace

std::string DescribeTaps(const Step& step) {
  const Chain chain({step}, {});
  const std::string for_others = PlanText(*chain.WidestPlan());
  std::string for_u8;
  try {
    for_u8 = PlanText(*chain.PlanFor({}));
  } catch (const Error&) {
    for_u8 = for_others;  // The step is sound, but needs colour, or a server for its references.
  }
  if (for_u8 == for_others) return for_u8.empty() ? "" : '\n' + for_u8;
  return std::format("\nFor u8 images\n{}\nFor u16, i16 and f32 images\n{}", for_u8, for_others);
}

}  // namespace sluice::cli
