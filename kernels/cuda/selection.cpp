#include "kernels/cuda/selection.h"

#include <algorithm>
#include <array>
#include <format>
#include <functional>
#include <set>

#include "kernels/cuda/fft_plans.h"
#include "kernels/cuda/tuning.h"
#include "sluice/status.h"

namespace sluice::cuda {
namespace {

// Each of these says why a correlation cannot be run, or nothing.

std::string UnlessDense(const Correlation& correlation) {
  if (correlation.kernel->tap_count() <= kMaxDenseTaps) return {};
  return std::format("it takes at most {} taps", kMaxDenseTaps);
}

template <int kSide>
std::string UnlessHaloFits(const Correlation& correlation) {
  if (SharedHaloFloats(*correlation.kernel, kSide) <= kSharedFloats) return {};
  return std::format("a {0}x{0} tile with that halo does not fit in shared memory", kSide);
}

std::string UnlessSeparable(const Correlation& correlation) {
  return correlation.kernel->separable() ? ""
                                         : "its taps are not the product of a row and a column";
}

std::string UnlessStudiedSize(const Correlation& correlation) {
  const Kernel& kernel = *correlation.kernel;
  if (kernel.IsCentredSquare() && kernel.width() == kStudiedSize) return {};
  return std::format("it is built for centred {0}x{0} kernels only", kStudiedSize);
}

// A faint pixel's colour is the quotient of two small sums, and these errors are not small with
// them.
constexpr const char* kAlphaObstacle =
    "it is not exact enough to weight colour by alpha; use --alpha plain, or another "
    "implementation";

std::string UnlessInexactWillDo(const Correlation& correlation) {
  if (correlation.sampling.premultiply) return kAlphaObstacle;
  return correlation.direct ? "it is not exact enough to leave samples out, or to deconvolve" : "";
}

bool IsBox(const Kernel& kernel) {
  const auto flat = [](std::span<const float> taps) {
    return std::ranges::adjacent_find(taps, std::not_equal_to()) == taps.end();
  };
  return kernel.separable() && flat(kernel.row()) && flat(kernel.column());
}

std::string UnlessBox(const Correlation& correlation) {
  if (!IsBox(*correlation.kernel)) return "its taps are not all equal";
  return UnlessInexactWillDo(correlation);
}

std::string UnlessTransformable(const Correlation& correlation) {
  std::string obstacle = UnlessInexactWillDo(correlation);
  if (obstacle.empty()) obstacle = UnlessDense(correlation);
  return obstacle.empty() ? LoadCufft().message : obstacle;
}

template <auto kPrepare, auto... kSettings>
Launch With(const PassBatch& batch, Workspace& workspace) {
  return kPrepare(batch, workspace, kSettings...);
}

struct Implementation {
  std::string_view name;  // With a colon: a study.
  Prepare* prepare;
  std::string (*obstacle)(const Correlation& correlation);
  std::string_view other_name;
};

constexpr auto kConstant = TapsIn::kConstant;
constexpr auto kImplementations = std::to_array<Implementation>({
    {"naive", PrepareNaive, UnlessDense},
    {"coalesced", PrepareCoalesced, UnlessDense, "variant1"},
    {"shared", With<PrepareShared, 16, kConstant>, UnlessHaloFits<16>, "variant2"},
    {"register", PrepareRegister, UnlessDense, "variant3"},
    {"texture", With<PrepareTexture, 2>, UnlessDense},
    {"separable", PrepareSeparable, UnlessSeparable},
    {"running-sum", PrepareRunningSum, UnlessBox},
    {"fft", PrepareFft, UnlessTransformable},
    {"shared:tile=4", With<PrepareShared, 4, kConstant>, UnlessHaloFits<4>},
    {"shared:tile=8", With<PrepareShared, 8, kConstant>, UnlessHaloFits<8>},
    {"shared:tile=16", With<PrepareShared, 16, kConstant>, UnlessHaloFits<16>},
    {"shared:tile=32", With<PrepareShared, 32, kConstant>, UnlessHaloFits<32>},
    {"shared:taps=cached", With<PrepareShared, 16, TapsIn::kReadOnlyCache>, UnlessHaloFits<16>},
    {"texture:1d", With<PrepareTexture, 1>, UnlessDense},
    {"register:planes", PreparePlaneRegister, UnlessDense},
    {"register:general", PrepareGeneralRegister, UnlessDense},
    {"register:outputs=4x1", With<PrepareRegisterStudy, 1>, UnlessStudiedSize},
    {"register:outputs=4x2", With<PrepareRegisterStudy, 2>, UnlessStudiedSize},
    {"register:outputs=4x4", With<PrepareRegisterStudy, 4>, UnlessStudiedSize},
    {"register:outputs=4x8", With<PrepareRegisterStudy, 8>, UnlessStudiedSize},
});

const Implementation* Find(std::string_view name) {
  const auto* found = std::ranges::find_if(kImplementations, [&](const Implementation& row) {
    return row.name == name || (!name.empty() && row.other_name == name);
  });
  return found == kImplementations.end() ? nullptr : found;
}

std::vector<std::string> NamesOf(bool studies, std::vector<std::string> names) {
  for (const Implementation& row : kImplementations) {
    if ((row.name.find(':') != std::string_view::npos) == studies) names.emplace_back(row.name);
  }
  return names;
}

// Each set of taps needs a spectrum and launches of its own.
bool FftPays(const PassBatch& batch) {
  if (batch.kernel().tap_count() < kLeastFftTaps) return false;
  double samples = 0;
  std::set<const Kernel*> kernels;
  for (const PassImage& image : batch.images) {
    samples += static_cast<double>(image.width) * image.height * batch.settings.channels;
    kernels.insert(image.kernel);
  }
  const auto sets = static_cast<double>(batch.SharesTaps() ? 1 : kernels.size());
  return samples * static_cast<double>(batch.kernel().tap_count()) >= kLeastFftProducts * sets;
}

}  // namespace

std::vector<std::string> ImplementationNames() { return NamesOf(false, {"auto"}); }
std::vector<std::string> StudyNames() { return NamesOf(true, {}); }
bool IsImplementation(std::string_view name) { return name == "auto" || Find(name) != nullptr; }

Choice Named(std::string_view name, const Correlation& correlation) {
  const Implementation* found = Find(name);
  const std::string obstacle = found != nullptr ? found->obstacle(correlation) : "there is none";
  if (!obstacle.empty()) {
    throw Error(Reason::kBadOption,
                std::format("implementation '{}' cannot run this {}x{} kernel: {}", name,
                            correlation.kernel->width(), correlation.kernel->height(), obstacle));
  }
  return {found->name, found->prepare};
}

Choice Fastest(const PassBatch& batch) {
  const Kernel& kernel = batch.kernel();
  const bool exact = batch.settings.premultiply || batch.settings.direct;
  const auto box = [](const PassImage& image) { return IsBox(*image.kernel); };
  if (kernel.width() + kernel.height() >= kLeastRunningSumTaps && !exact &&
      std::ranges::all_of(batch.images, box)) {
    return {"running-sum", PrepareRunningSum};
  }
  if (kernel.separable()) {
    const int direct =
        FindByteRegister(batch) != nullptr ? kLargestDirectRankOneBytes : kLargestDirectRankOne;
    if (std::min(kernel.width(), kernel.height()) > direct) return {"separable", PrepareSeparable};
  } else if (!exact && FftPays(batch) && LoadCufft().ok()) {
    return {"fft", PrepareFftOrDirect};
  }
  return {"register", PrepareRegister};
}

Prepared PrepareOther(const PassBatch& batch, const Operation& operation, Workspace& workspace) {
  if (const auto* median = std::get_if<Median>(&operation)) {
    Prepare* network = FindMedianNetwork(batch, *median);
    if (network != nullptr) return {"network", network(batch, workspace)};
    return {"counting", PrepareCountingMedian(batch, *median, workspace)};
  }
  if (const auto* extremum = std::get_if<Extremum>(&operation)) {
    if (RunsFit(batch, extremum->window)) return {"runs", PrepareRuns(batch, *extremum, workspace)};
    return {"direct", PrepareDirectExtremum(batch, *extremum, workspace)};
  }
  if (const auto* bilateral = std::get_if<Bilateral>(&operation)) {
    return {"direct", PrepareBilateral(batch, *bilateral, workspace)};
  }
  if (const auto* resample = std::get_if<Resample>(&operation)) {
    return {"resample", PrepareResample(batch, *resample, workspace)};
  }
  if (const auto* resolve = std::get_if<AlphaResolve>(&operation)) {
    return {"", PrepareAlpha(batch, *resolve, workspace)};
  }
  return {"", PreparePointwise(batch, std::get<Pointwise>(operation), workspace)};
}

}  // namespace sluice::cuda
