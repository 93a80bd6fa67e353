#include "kernels/cuda/linear/selection.h"

#include <algorithm>
#include <array>
#include <format>
#include <functional>
#include <limits>
#include <span>

#include "common/base/fields.h"
#include "kernels/cuda/ladder/rungs.h"
#include "kernels/cuda/linear/costs.h"
#include "kernels/cuda/linear/forms.h"
#include "kernels/cuda/tensor/forms.h"
#include "kernels/cuda/tuning.h"

namespace sluice::cuda {
namespace {

struct Estimate {
  const Form* form = nullptr;
  double cost = std::numeric_limits<double>::infinity();
};

Estimate Cheapest(std::span<const Form* const> forms, const PassBatch& batch,
                  const Target& target) {
  Estimate best;
  for (const Form* form : forms) {
    if (target.sm < form->least_sm || form->find(batch) == nullptr) continue;
    if (const double cost = form->cost(batch, ArchitectureOf(target.sm)); cost < best.cost)
      best = {form, cost};
  }
  return best;
}

bool IsBox(const Kernel& kernel) {
  const auto flat = [](std::span<const float> taps) {
    return std::ranges::adjacent_find(taps, std::not_equal_to()) == taps.end();
  };
  return kernel.separable() && flat(kernel.row()) && flat(kernel.column());
}

int ShorterSide(const Kernel& kernel) { return std::min(kernel.width(), kernel.height()); }

Prepare* FindColumn(const PassBatch& batch) {
  const Kernel& kernel = batch.kernel();
  return kernel.width() == 1 && kernel.height() > kTallestShortColumn ? PrepareColumnRegister
                                                                      : nullptr;
}

// A form for a column must not have the costs of the others, which are for wider kernels.
template <Prepare* (*kFind)(const PassBatch&)>
Prepare* UnlessColumn(const PassBatch& batch) {
  return FindColumn(batch) == nullptr ? kFind(batch) : nullptr;
}

}  // namespace

const Form kByteForm{FindByteRegister, cost::Bytes};
const Form kTmaForm{.find = FindTmaRegister, .cost = cost::Tma, .least_sm = 90};
const Form kColumnForm{FindColumn, cost::Column};
const Form kUnrolledForm{UnlessColumn<FindUnrolledRegister>, cost::Unrolled};
const Form kGeneralForm{UnlessColumn<Always<PrepareGeneralRegister>>, cost::General};
const Form kTensorPlanesForm{.find = Always<PrepareTensorPlanes>,
                             .cost = cost::TensorPlanes,
                             .least_sm = kLeastTensorSm,
                             .table_bytes = [](const PassBatch& batch) {
                               return kBandBytesOfProduct * TensorPlanesProducts(batch.kernel());
                             }};
const Form kTensorBytesForm{.find = FindTensorBytes,
                            .cost = cost::TensorBytes,
                            .least_sm = kLeastTensorSm,
                            .table_bytes = [](const PassBatch& batch) {
                              return 2 * kBandBytesOfProduct * TensorBytesProducts(batch);
                            }};
const Form kTensorSeparableForm{
    .find = FindTensorSeparable,
    .cost = cost::TensorSeparable,
    .least_sm = kLeastTensorSm,
    .table_bytes = [](const PassBatch& /*batch*/) { return kMostBandBytes; }};

namespace {

// For a kernel that is one row or one column. No form of that asks for a later architecture.
Launch PrepareLine(const PassBatch& batch, Workspace& workspace) {
  constexpr std::array kForms{&kColumnForm, &kUnrolledForm, &kGeneralForm};
  return Cheapest(kForms, batch, Target{}).form->find(batch)(batch, workspace);
}

Launch PrepareTwoLines(const PassBatch& batch, Workspace& workspace) {
  return PrepareColumnsThenRows(batch, workspace, PrepareLine, PrepareLine);
}

const Form kOneLaunchForm{FindSeparableInOneLaunch, cost::SeparableInOneLaunch};
const Form kTwoLaunchForm{.find =
                              [](const PassBatch& batch) {
                                return ShorterSide(batch.kernel()) > 1 ? PrepareTwoLines : nullptr;
                              },
                          .cost = cost::SeparableInTwoLaunches,
                          .temporary_bytes = BytesBetweenLaunches};
const Form kLineForm{[](const PassBatch& batch) {
  return ShorterSide(batch.kernel()) == 1 ? PrepareLine : nullptr;
}};
const Form kRunningSumForm{.find = Always<PrepareRunningSum>,
                           .cost = cost::RunningSum,
                           .temporary_bytes = BytesBetweenLaunches};
const Form kFftForm{.find = Always<PrepareFft>, .temporary_bytes = FftTemporaryBytes};
const Form kFftOrDirectForm{
    .find = Always<PrepareFftOrDirect>, .cost = cost::Fft, .temporary_bytes = FftTemporaryBytes};

std::string WhyNotSeparable(const Kernel& kernel) {
  return kernel.separable() ? "" : "its taps are not the product of a row and a column";
}

std::string WhyNoBox(const Kernel& kernel) {
  return IsBox(kernel) ? "" : "its taps are not all equal";
}

std::string WhyTooLargeForTensorCores(const Kernel& kernel) {
  if (std::max(kernel.width(), kernel.height()) <= kLargestTensorSide) return {};
  return std::format("it takes sides of at most {}", kLargestTensorSide);
}

const Implementation kRegister{"register",
                               {&kByteForm, &kTmaForm, &kColumnForm, &kUnrolledForm, &kGeneralForm},
                               WhyTooManyTaps,
                               "variant3"};
const Implementation kSeparable{
    "separable", {&kOneLaunchForm, &kTwoLaunchForm, &kLineForm}, WhyNotSeparable};
const Implementation kRunningSum{.name = "running-sum",
                                 .forms = {&kRunningSumForm},
                                 .why_unsupported = WhyNoBox,
                                 .exact = false};
const Implementation kFft{.name = "fft",
                          .forms = {&kFftForm},
                          .why_unsupported = WhyTooManyTaps,
                          .exact = false,
                          .needs_cufft = true,
                          .refuses_non_finite = true,
                          .allows_strips = false};

const Implementation kTensor{
    .name = kTensorName,
    .forms = {&kTensorSeparableForm, &kTensorBytesForm, &kTensorPlanesForm},
    .why_unsupported = WhyTooLargeForTensorCores,
    .least_sm = kLeastTensorSm};

// A form that `auto` weighs, where its implementation can run the batch and `considers` the kernel.
struct Candidate {
  const Implementation* implementation;
  const Form* form;
  bool (*considers)(const Kernel& kernel) = [](const Kernel& /*kernel*/) { return true; };
};

bool IsNotSeparable(const Kernel& kernel) { return !kernel.separable(); }

bool IsDenseOrThin(const Kernel& kernel) {
  return !kernel.separable() || ShorterSide(kernel) <= kLargestDirectRankOne;
}

// Of equal costs, the first wins.
const std::array kCandidates{
    Candidate{&kRegister, &kByteForm},
    Candidate{&kRegister, &kTmaForm, IsDenseOrThin},
    Candidate{&kRegister, &kColumnForm},
    Candidate{&kRegister, &kUnrolledForm, IsDenseOrThin},
    Candidate{&kRegister, &kGeneralForm, IsDenseOrThin},
    Candidate{&kSeparable, &kOneLaunchForm},
    Candidate{&kSeparable, &kTwoLaunchForm},
    Candidate{&kRunningSum, &kRunningSumForm},
    Candidate{&kTensor, &kTensorSeparableForm},
    Candidate{&kTensor, &kTensorBytesForm},
    Candidate{&kTensor, &kTensorPlanesForm, IsNotSeparable},
    // The factors of a separable kernel keep each sum exact, which is worth their time.
    Candidate{&kFft, &kFftOrDirectForm, IsNotSeparable},
};

const std::vector<const Implementation*>& AllImplementations() {
  static const std::vector<const Implementation*> all = [] {
    std::vector<const Implementation*> rows;
    for (const Implementation& rung : Ladder()) rows.push_back(&rung);
    rows.insert(rows.end(), {&kRegister, &kSeparable, &kRunningSum, &kFft, &kTensor});
    return rows;
  }();
  return all;
}

std::vector<std::string> NamesOf(bool studies, std::vector<std::string> names) {
  for (const Implementation* row : AllImplementations()) {
    if (row->study == studies) names.emplace_back(row->name);
  }
  return names;
}

// A faint pixel's colour is the quotient of two small sums, and so is a mean of few samples.
bool MustBeExact(const Correlation& correlation) {
  return correlation.sampling.premultiply || correlation.direct;
}

bool CanRun(const Implementation& implementation, const Correlation& correlation,
            const PassBatch& batch) {
  const Kernel* supported = nullptr;  // Images mostly share their kernel.
  return (implementation.exact || !MustBeExact(correlation)) &&
         std::ranges::all_of(batch.images, [&](const PassImage& image) {
           return std::exchange(supported, image.kernel) == image.kernel ||
                  implementation.why_unsupported(*image.kernel).empty();
         });
}

Selection CheapestOfAll(const Correlation& correlation, const PassBatch& batch,
                        const Target& target) {
  Selection best;
  double least = std::numeric_limits<double>::infinity();
  for (const auto& [implementation, form, considers] : kCandidates) {
    if (!considers(batch.kernel()) || !CanRun(*implementation, correlation, batch)) continue;
    const double cost = Cheapest({&form, 1}, batch, target).cost;
    if (cost >= least || (implementation->needs_cufft && !target.load_cufft().ok())) continue;
    best = {implementation, form};
    least = cost;
  }
  return best;
}

}  // namespace

std::string WhyTooManyTaps(const Kernel& kernel) {
  if (kernel.tap_count() <= kMaxDenseTaps) return {};
  return std::format("it takes at most {} taps", kMaxDenseTaps);
}

std::vector<std::string> ImplementationNames() { return NamesOf(false, {"auto"}); }
std::vector<std::string> StudyNames() { return NamesOf(true, {}); }

const Implementation* FindImplementation(std::string_view name) {
  const auto found = std::ranges::find_if(AllImplementations(), [&](const Implementation* row) {
    return row->name == name || (!name.empty() && row->other_name == name);
  });
  return found == AllImplementations().end() ? nullptr : *found;
}

const Implementation& Named(std::string_view name, const Correlation& correlation,
                            const Target& target) {
  const Kernel& kernel = *correlation.kernel;
  const auto refusal = [&](std::string_view why, std::vector<Suggestion> suggestions = {}) {
    suggestions.push_back({fields::kImplementation, {"auto"}});
    return Error(Reason::kBadOption,
                 std::format("implementation '{}' cannot run this {}x{} kernel: {}", name,
                             kernel.width(), kernel.height(), why),
                 fields::kImplementation, std::move(suggestions));
  };
  const Implementation* found = FindImplementation(name);
  if (found == nullptr) throw refusal("there is none");
  if (const std::string why = found->why_unsupported(kernel); !why.empty()) throw refusal(why);
  if (target.sm < found->least_sm) {
    throw refusal(std::format("it needs a GPU, and a build, for sm_{} or later", found->least_sm));
  }
  if (!found->exact && correlation.sampling.premultiply) {
    throw refusal("it is not exact enough to weight colour by alpha",
                  {{fields::kAlpha, {"plain"}}});
  }
  if (!found->exact && correlation.direct) {
    throw refusal("it is not exact enough to leave samples out, or to deconvolve");
  }
  if (const Status cufft = found->needs_cufft ? target.load_cufft() : Status{}; !cufft.ok()) {
    throw refusal(cufft.message);
  }
  return *found;
}

Selection Select(const Correlation& correlation, const PassBatch& batch, const Target& target) {
  if (batch.implementation == kAutomatic) return CheapestOfAll(correlation, batch, target);
  const Implementation& named = Named(batch.implementation, correlation, target);
  return {&named, Cheapest(named.forms, batch, target).form};
}

}  // namespace sluice::cuda
