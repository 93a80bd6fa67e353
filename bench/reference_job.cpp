#include "bench/reference_job.h"

#include <utility>
#include <variant>

namespace sluice::bench {
namespace {

using reference::Statistic;

// Adds each pass to a job, and says whether it could.
struct Translator {
  bool operator()(const Correlation& correlation) const {
    const Kernel& kernel = *correlation.kernel;
    const Epilogue& epilogue = correlation.epilogue;
    std::vector<double> taps;
    for (const double tap : kernel.Dense()) taps.push_back(tap * epilogue.gain);
    return Add({kernel.width(), kernel.height(), kernel.anchor_x(), kernel.anchor_y(),
                std::move(taps), epilogue.input_gain, 1, epilogue.offset},
               correlation.sampling);
  }

  bool operator()(const Bilateral& bilateral) const {
    reference::Step step = Over(Statistic::kBilateral, bilateral.window, bilateral.sigma_space);
    step.sigma_color = bilateral.sigma_color;
    return Add(std::move(step), bilateral.sampling);
  }

  bool operator()(const Extremum& extremum) const {
    return Add(Over(extremum.maximum ? Statistic::kMaximum : Statistic::kMinimum, extremum.window),
               extremum.sampling);
  }

  bool operator()(const Median& median) const {
    return median.ranking.percent == Ranking::kMedian &&
           Add(Over(Statistic::kMedian, median.window), median.sampling);
  }

  // The second of a resize's two passes stands for both.
  bool operator()(const Resample& resample) const {
    using Method = reference::Resize::Method;
    if (resample.interpolation == Interpolation::kCubic || resample.sizing.block > 0) return false;
    if (resample.axis == Axis::kY) return true;
    Method method = Method::kLanczos;
    if (resample.interpolation == Interpolation::kArea) method = Method::kArea;
    if (resample.interpolation == Interpolation::kLinear) method = Method::kLinear;
    return Add({.resize = {{output.width, output.height, method}}}, {});
  }

  // The reference sees to alpha within each step.
  bool operator()(const Bleed& /*bleed*/) const { return true; }
  bool operator()(const AlphaResolve& resolve) const {
    job.steps.back().scale *= resolve.epilogue.gain;
    job.steps.back().offset += resolve.epilogue.offset;
    return true;
  }

  // Only the one that puts alpha back after a non-linear step.
  bool operator()(const Pointwise& pointwise) const {
    const Epilogue keep_alpha{.kept_channel = output.channels - 1};
    return pointwise == Pointwise{point::WeightedSum{1, 0}, false, keep_alpha, true};
  }

  bool operator()(const auto& /*other*/) const { return false; }

  static reference::Step Over(Statistic statistic, const Footprint& window, double sigma = 0) {
    return reference::WindowStep(statistic, window.width, window.height, window.round, sigma);
  }

  [[nodiscard]] bool Add(reference::Step step, const Sampling& sampling) const {
    step.border = sampling.border;
    step.border_value = sampling.border_value;
    job.steps.push_back(std::move(step));
    return true;
  }

  reference::Job& job;
  Shape output;
};

}  // namespace

std::optional<reference::Job> ReferenceJob(const SizedPlan& sized) {
  const Plan& plan = sized.plan();
  reference::Job job{.alpha = plan.kind.alpha};
  for (Value pass = 0; pass <= plan.result(); ++pass) {
    if (!std::visit(Translator{job, sized.ShapeOf(pass)}, plan.passes[pass].operation)) return {};
    // The reference gives hidden pixels a colour before each of its steps, and a plan once in each
    // of its own.
    if (job.alpha && std::ssize(job.steps) > plan.passes[pass].step + 1) return {};
  }
  return job;
}

}  // namespace sluice::bench
