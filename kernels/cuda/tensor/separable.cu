// `tensor` for kernels of rank one on integers, and for chains of them: which code suits a chain,
// and its tables.

#include <algorithm>
#include <cmath>
#include <map>

#include "kernels/cuda/tensor/forms.h"
#include "kernels/cuda/tensor/one_term.cuh"
#include "kernels/cuda/tensor/two_terms.cuh"

namespace sluice::cuda {
namespace {

// One kernel, and what the host must know of it.
struct Instance {
  void (*kernel)(DeviceBatch, March, SeparableTables);
  int terms;
  int reach;
  int sections;
  double unit;
  float opaque;
  bool has_low;

  [[nodiscard]] int Products() const {
    const int across = terms * MatricesAcross(terms, reach) * (has_low ? 3 : 2);
    return across + 3 * terms * (GroupsDown(reach) + 1 - terms) / 2;
  }
};

template <class Halves, int kChannels, int kTerms, int kReach>
auto* KernelOf() {
  constexpr RibbonTiling kTiling = MarchTiling(kTerms, kReach);
  if constexpr (kTerms == 1) {
    return OneTermKernel<Halves, kChannels, kReach, kTiling.sections, kTiling.blocks>;
  } else {
    return TwoTermsKernel<Halves, kChannels, kReach, kTiling.sections, kTiling.blocks>;
  }
}

template <class Halves, int kTerms, int kReach>
Instance MakeInstance(const PassSettings& settings) {
  constexpr int kUsual = kReach <= kFurthestUsualReach ? Halves::kUsualChannels : 0;
  auto* kernel = MarchFormat<typename Halves::Sample, kUsual, 0>::Suits(settings)
                     ? KernelOf<Halves, kUsual, kTerms, kReach>()
                     : KernelOf<Halves, 0, kTerms, kReach>();
  float opaque = 1;
  if constexpr (Halves::kWeighted) opaque = Halves::kOpaque;
  return {kernel,
          kTerms,
          kReach,
          MarchTiling(kTerms, kReach).sections,
          Halves::kUnit / Halves::kGainOfSums,
          opaque,
          Halves::kHasLow};
}

// The code for the least of kReaches that is enough.
template <class Halves, int kTerms, int... kReaches>
std::optional<Instance> FindReach(int reach, const PassSettings& settings,
                                  std::integer_sequence<int, kReaches...> /*reaches*/) {
  for (const Instance& instance : {MakeInstance<Halves, kTerms, kReaches>(settings)...}) {
    if (reach <= instance.reach) return instance;
  }
  return std::nullopt;
}

template <class Halves>
std::optional<Instance> FindFor(const SeparableChain& chain, const PassSettings& settings) {
  if (chain.terms.size() == 1 && chain.uniform) {
    return FindReach<Halves, 1>(chain.reach, settings, MarchReaches{});
  }
  if constexpr (!Halves::kWeighted) {
    if (chain.terms.size() <= 2 && chain.reach <= kFurthestUnevenReach) {
      return FindReach<Halves, 2>(chain.reach, settings, TwoTermReaches{});
    }
  }
  return std::nullopt;
}

// Passes that one kernel can run.
struct Fit {
  SeparableChain chain;
  Instance instance;
  Finish finish;
};

std::optional<Fit> FitOf(std::span<const PassBatch> passes) {
  if (passes.front().images.front().kernel == nullptr || !CanMarch(passes.front())) return {};
  const std::optional<SeparableChain> chain = ChainOf(passes);
  if (!chain) return {};
  PassSettings settings = passes.front().settings;
  settings.output_type = passes.back().settings.output_type;
  const bool bytes = settings.input_type == SampleType::kU8;
  std::optional<Instance> instance;
  if (!settings.premultiply) {
    instance = (bytes ? FindFor<ByteHalves> : FindFor<ShortHalves>)(*chain, settings);
  } else if (settings.input_type != SampleType::kI16 && settings.channels % 2 == 0 &&
             settings.output_type != SampleType::kF32) {
    // As a float, alpha could be too faint for the range of a half.
    instance =
        (bytes ? FindFor<WeightedByteHalves> : FindFor<WeightedShortHalves>)(*chain, settings);
  }
  if (!instance) return {};

  const double unit =
      SeparableBands(*chain, instance->terms, instance->reach, instance->unit).unit();
  Epilogue epilogue = chain->epilogue;
  epilogue.gain =
      static_cast<float>(epilogue.gain * (settings.premultiply ? instance->opaque : unit));
  epilogue.kept_gain = static_cast<float>(epilogue.kept_gain * unit / instance->opaque);
  if (!std::isnormal(epilogue.gain) || !std::isnormal(epilogue.kept_gain)) return {};
  return Fit{*chain, *instance, {epilogue, chain->absolute}};
}

SeparableTables UploadTables(const Fit& fit, const PassBatch& batch, Workspace& workspace) {
  const SeparableBands bands(fit.chain, fit.instance.terms, fit.instance.reach, fit.instance.unit);
  std::vector<uint4> fragments;
  if (fit.chain.uniform) {
    bands.AppendAcross(1, fragments);
    bands.AppendDown(1, fragments);
    return {workspace.Upload(fragments), nullptr};
  }
  std::map<int, int> widths;
  std::map<int, int> heights;
  const auto first_of = [&](std::map<int, int>& known, int size, auto append) {
    const auto [place, added] = known.emplace(ShortLine(size), static_cast<int>(fragments.size()));
    if (added) (bands.*append)(place->first, fragments);
    return place->second;
  };
  std::vector<ImageSections> images;
  images.reserve(batch.images.size());
  for (const PassImage& image : batch.images) {
    images.push_back({first_of(widths, image.width, &SeparableBands::AppendAcross),
                      first_of(heights, image.height, &SeparableBands::AppendDown)});
  }
  return {workspace.Upload(fragments), workspace.Upload(images)};
}

Launch PrepareAlone(const PassBatch& batch, Workspace& workspace) {
  return PrepareTensorChain({&batch, 1}, workspace);
}

}  // namespace

Prepare* FindTensorSeparable(const PassBatch& batch) {
  return FitOf({&batch, 1}) ? PrepareAlone : nullptr;
}

int TensorSeparableProducts(const PassBatch& batch) {
  const std::optional<Fit> fit = FitOf({&batch, 1});
  return fit ? fit->instance.Products() : 0;
}

std::size_t CountTensorChain(std::span<const PassBatch> passes) {
  constexpr std::size_t kMostPasses = 8;
  std::size_t count = std::min(passes.size(), kMostPasses);
  while (count > 1 && !FitOf(passes.first(count))) --count;
  return count;
}

Launch PrepareTensorChain(std::span<const PassBatch> passes, Workspace& workspace) {
  const Fit fit =
      FitOf(passes).value();  // NOLINT(bugprone-unchecked-optional-access): it was found
  const PassBatch whole = Joined(passes);
  const int reach = fit.instance.reach;
  const March march(whole.settings,
                    {reach, reach, 2 * reach, 2 * reach, 16 * fit.instance.sections}, fit.finish);
  return BindMarch(fit.instance.kernel, whole, march, fit.instance.Products(), workspace,
                   UploadTables(fit, whole, workspace));
}

}  // namespace sluice::cuda
