#include "bench/workload.h"

#include "common/base/heap.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>
#include <random>
#include <tuple>

#include "bench/reference/image.h"
#include "common/base/cores.h"
#include "common/base/text.h"
#include "common/filters/chain.h"

namespace sluice::bench {
namespace {

constexpr std::size_t kAlignment = 256;
constexpr double kMostBytes = 64.0 * (1 << 30);
// Of the reference, for each core: about a second, and a tenth of one.
constexpr double kThoroughProducts = 1.5e9;
constexpr double kQuickProducts = 1e8;

std::size_t PaddedBytes(const Shape& shape) {
  return (shape.bytes() / kAlignment + 1) * kAlignment;
}

// Positive, with a sum of one so that no result saturates, and of the kind that the implementation
// takes.
Taps RandomTaps(const Trial& trial, std::mt19937& random) {
  Taps taps{trial.k, trial.k};
  std::uniform_real_distribution<float> around_one(0.1F, 1.9F);
  std::vector<float> factor(trial.k, 1.0F / static_cast<float>(trial.k));
  if (trial.implementation == "separable") {
    for (float& tap : factor) tap *= around_one(random);
  }
  const bool rank_one =
      trial.implementation == "separable" || trial.implementation == "running-sum";
  for (const float down : factor) {
    for (const float across : factor) {
      taps.values.push_back(down * across * (rank_one ? 1 : around_one(random)));
    }
  }
  const auto sum = static_cast<float>(std::accumulate(taps.values.begin(), taps.values.end(), 0.0));
  for (float& tap : taps.values) tap /= sum;
  return taps;
}

std::shared_ptr<const Plan> MakePlan(const Trial& trial, const Shape& shape, std::uint32_t seed) {
  std::vector<Step> steps;
  steps.reserve(trial.filters.size());
  for (const std::string& text : trial.filters) steps.push_back(LoadStep(text));
  std::mt19937 random(seed);
  for (int i = 0; trial.filters.empty() && i < trial.chain; ++i) {
    steps.push_back({"kernel", RandomTaps(trial, random)});
  }
  Options options{.implementation = trial.implementation, .border = trial.border};
  if (trial.implementation == "variant4") options.implementation = "register";
  if (trial.implementation == "bonus") options.implementation = "auto";
  if (trial.implementation == "scalar") options.implementation = "cpu";
  return Chain(std::move(steps), options).PlanFor({shape.type, shape.channels, false, shape.type});
}

reference::Step ReferenceStep(const Pass& pass) {
  using reference::Statistic;
  const Rect window = pass.Window().value_or(Rect{});
  const int width = window.width;
  const int height = window.height;
  if (const auto* correlation = std::get_if<Correlation>(&pass.operation)) {
    const Kernel& kernel = *correlation->kernel;
    const Epilogue& epilogue = correlation->epilogue;
    std::vector<double> taps;
    for (const double tap : kernel.Dense()) taps.push_back(tap * epilogue.gain);
    return {width,
            height,
            kernel.anchor_x(),
            kernel.anchor_y(),
            std::move(taps),
            epilogue.input_gain,
            1,
            epilogue.offset};
  }
  if (const auto* bilateral = std::get_if<Bilateral>(&pass.operation)) {
    auto step = reference::WindowStep(Statistic::kBilateral, width, height, bilateral->window.round,
                                      bilateral->sigma_space);
    step.sigma_color = bilateral->sigma_color;
    return step;
  }
  if (const auto* extremum = std::get_if<Extremum>(&pass.operation)) {
    return reference::WindowStep(extremum->maximum ? Statistic::kMaximum : Statistic::kMinimum,
                                 width, height, extremum->window.round);
  }
  if (std::holds_alternative<Median>(pass.operation)) {
    return reference::WindowStep(Statistic::kMedian, width, height, false);
  }
  throw Error(Reason::kBadOption,
              "sluice-bench has no reference for steps that resize or combine images; time them "
              "with sluice load");
}

reference::Job ReferenceJob(const Plan& plan) {
  reference::Job job;
  for (const Pass& pass : plan.passes) {
    reference::Step& step = job.steps.emplace_back(ReferenceStep(pass));
    const auto copy_border = [&](const auto& kind) {
      if constexpr (requires { kind.sampling; }) {
        step.border = kind.sampling.border;
        step.border_value = kind.sampling.border_value;
      }
    };
    std::visit(copy_border, pass.operation);
  }
  return job;
}

}  // namespace

Images::Images(const ImageSettings& settings, const Backend& backend) {
  if (static_cast<double>(settings.shape.bytes()) * settings.count > kMostBytes) {
    throw Error(Reason::kBadOption, "these images would take more than 64 GiB");
  }
  std::mt19937 random(settings.count);
  const auto vary = [&](int side) {
    return std::uniform_int_distribution(side - side / 3, side + side / 3)(random);
  };
  std::vector<Shape> shapes(settings.count, settings.shape);
  std::size_t total = 0;
  for (Shape& shape : shapes) {
    if (settings.mixed) shape = {vary(shape.width), vary(shape.height), shape.channels, shape.type};
    total += PaddedBytes(shape);
    pixels += static_cast<double>(shape.pixels());
    bytes += static_cast<double>(shape.bytes());
  }
  memory = AllocatePages(2 * total);
  pin = backend.Pin({memory.get(), 2 * total});
  std::byte* next = memory.get();
  for (const Shape& shape : shapes) {
    inputs.push_back({next, shape});
    outputs.push_back({next + total, shape});
    next += PaddedBytes(shape);
  }
  Cores().ParallelFor(inputs.size(),
                      [&](std::size_t i) { reference::FillWithNoise(inputs[i], i); });
}

Workload::Workload(const Trial& trial, const Images& images, const Backend& backend) {
  for (std::size_t i = 0; i < images.inputs.size(); ++i) {
    const ImageView& input = images.inputs[i];
    if (i == 0 || trial.own_taps) plans_.push_back(MakePlan(trial, input.shape, i));
    if (i == 0) std::ignore = ReferenceJob(*plan(0));  // Refuses what it could not check.
    batch_.push_back({plan(i).get(), input, images.outputs[i]});
    // So that an output that is not written cannot pass on the strength of the trial before.
    std::fill_n(images.outputs[i].data, input.shape.bytes(), std::byte{0xff});
  }
  if (!backend.Offers(plan(0)->implementation)) {
    throw Error(Reason::kBadOption,
                UnknownName("implementation", trial.implementation, backend.implementations()));
  }
  backend.Check(*plan(0));
  for (Work& work : batch_) {
    work.scratch = scratch_.emplace_back(backend.MemoryFor(work).scratch_bytes).data();
  }
}

std::vector<const Kernel*> Workload::kernels() const { return KernelsOf(plan(0)->passes); }

double Workload::MultiplyAdds() const {
  double sum = 0;
  for (const Kernel* kernel : kernels()) {
    const std::size_t both_ways = kernel->width() + kernel->height();
    sum += static_cast<double>(kernel->separable() ? std::min(both_ways, kernel->tap_count())
                                                   : kernel->tap_count());
  }
  return sum;
}

reference::Comparison Workload::Check(bool every_image) const {
  std::vector<Work> checked = batch_;
  if (!every_image && checked.size() > 2) checked = {batch_.front(), batch_.back()};
  const auto threads = std::min<std::size_t>(AvailableCores(), checked.size());
  const Pass& last = plan(0)->passes.back();
  const double products_for_a_tap = last.kernel() != nullptr ? 1 : 30;
  double products = 0;
  for (const Work& work : checked) {
    products += products_for_a_tap * static_cast<double>(work.input.shape.samples()) *
                last.Window().value_or(Rect{}).area();
  }
  const double allowed = (every_image ? kThoroughProducts : kQuickProducts) * threads;

  std::vector<reference::Comparison> results(checked.size());
  Cores().ParallelFor(checked.size(), [&](std::size_t i) {
    reference::Job job = ReferenceJob(*checked[i].plan);
    job.row_stride =
        static_cast<int>(std::ceil(products / allowed)) | 1;  // Odd: all rows of a tile.
    results[i] = reference::Compare(job, checked[i].input, checked[i].output);
  });
  reference::Comparison worst = *std::ranges::max_element(
      results, {}, [](const auto& result) { return std::pair(!result.ok(), result.max_error); });
  worst.compared = 0;
  for (const reference::Comparison& result : results) worst.compared += result.compared;
  return worst;
}

}  // namespace sluice::bench
