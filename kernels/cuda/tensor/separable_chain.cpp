#include "kernels/cuda/tensor/separable_chain.h"

#include <algorithm>
#include <ranges>

#include "common/plan/border.h"
#include "common/plan/plan.h"

namespace sluice::cuda {
namespace {

bool IsSymmetric(const Kernel& kernel) {
  const auto mirrored = [](std::span<const float> taps, int anchor) {
    return std::ssize(taps) == 2 * anchor + 1 &&
           std::ranges::equal(taps, std::views::reverse(taps));
  };
  return mirrored(kernel.row(), kernel.anchor_x()) && mirrored(kernel.column(), kernel.anchor_y());
}

// Whether filtering the input's border gives the border that each later step would draw.
bool BordersCommute(std::span<const PassBatch> steps) {
  const Border border = steps.front().settings.border;
  const bool mirrors = border == Border::kMirror || border == Border::kReflect;
  for (std::size_t i = 1; i < steps.size(); ++i) {
    if (steps[i].settings.border != border) return false;
    if (border != Border::kWrap && !(mirrors && IsSymmetric(steps[i - 1].kernel()))) return false;
  }
  return true;
}

void AddStep(const PassBatch& step, std::optional<Border> border, SeparableChain& chain) {
  const Kernel& kernel = step.kernel();
  const Epilogue& epilogue = step.settings.epilogue;
  const std::vector<Term> before = chain.terms;
  for (Term& term : chain.terms) {
    term.gain *= epilogue.gain;
    term.across.push_back({kernel.row(), kernel.anchor_x(), border});
    term.down.push_back({kernel.column(), kernel.anchor_y(), border});
  }
  for (Term term : before) {
    term.gain *= epilogue.input_gain;
    if (epilogue.input_gain != 0) chain.terms.push_back(std::move(term));
  }
  chain.reach += kernel.Reach();
  chain.epilogue.offset = epilogue.offset;
}

bool AddEnd(const PassBatch& end, SeparableChain& chain) {
  if (chain.epilogue.offset != 0) return false;
  if (const auto* resolve = std::get_if<AlphaResolve>(&end.pass->operation)) {
    chain.epilogue = resolve->epilogue;
    chain.divides = true;
    return *resolve == AlphaResolve{.divide = true, .epilogue = resolve->epilogue};
  }
  const auto* pointwise = std::get_if<Pointwise>(&end.pass->operation);
  const auto* sum =
      pointwise != nullptr ? std::get_if<point::WeightedSum>(&pointwise->function) : nullptr;
  if (sum == nullptr || sum->b_weight != 0 || pointwise->epilogue.reads_input()) return false;
  for (Term& term : chain.terms) term.gain *= sum->a_weight;
  chain.absolute = pointwise->absolute;
  chain.epilogue = pointwise->epilogue;
  return true;
}

}  // namespace

double BandedMatrix::At(int place, int offset) const {
  if (std::abs(offset) > reach) return 0;
  return weights[std::clamp(place, 0, size - 1) * (2 * reach + 1) + reach + offset];
}

BandedMatrix Multiply(std::span<const Factor> factors, int size, int reach) {
  const int pitch = 2 * reach + 1;
  BandedMatrix product{reach, size, std::vector<double>(size * pitch)};
  for (int place = 0; place < size; ++place) product.weights[place * pitch + reach] = 1;
  for (const Factor& factor : factors) {
    const auto [taps, anchor, border] = factor;
    std::vector<double> next(product.weights.size());
    for (int place = 0; place < size; ++place) {
      for (int i = 0; i < std::ssize(taps); ++i) {
        int from = place + i - anchor;
        if (border) from = BorderIndex(from, size, border.value_or(Border::kConstant));
        if (border && from == kOutside) continue;
        for (int offset = -reach; offset <= reach; ++offset) {
          next[place * pitch + reach + offset] += taps[i] * product.At(from, place + offset - from);
        }
      }
    }
    product.weights = std::move(next);
  }
  return product;
}

std::optional<SeparableChain> ChainOf(std::span<const PassBatch> passes) {
  const bool has_end = passes.back().images.front().kernel == nullptr;
  const auto steps = passes.first(passes.size() - (has_end ? 1 : 0));
  const auto suits = [&](const PassBatch& step) {
    return step.images.front().kernel != nullptr && step.kernel().separable() &&
           step.settings.epilogue.kept_channel == kNoChannel &&
           (!step.settings.premultiply || steps.size() == 1) && step.SharesTaps();
  };
  if (steps.empty() || !std::ranges::all_of(steps, suits)) return std::nullopt;

  SeparableChain chain{.uniform = BordersCommute(steps)};
  for (const PassBatch& step : steps) {
    const bool redraws = !chain.uniform && &step != steps.data();
    // An offset and a constant border are no multiple of the input, and wrap leaves the band.
    const bool wraps = step.settings.border == Border::kWrap;
    const bool adds = step.settings.border == Border::kConstant && step.settings.outside != 0;
    if (chain.epilogue.offset != 0 || (redraws && (wraps || adds))) return std::nullopt;
    AddStep(step, redraws ? std::optional(step.settings.border) : std::nullopt, chain);
  }
  if (has_end && !AddEnd(passes.back(), chain)) return std::nullopt;
  if (steps.front().settings.premultiply != chain.divides) return std::nullopt;
  return chain;
}

}  // namespace sluice::cuda
