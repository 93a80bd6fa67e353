#include "bench/workload.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>
#include <random>

#include "bench/reference/image.h"
#include "bench/reference_job.h"
#include "common/base/cores.h"
#include "common/base/heap.h"
#include "common/base/text.h"
#include "common/filters/chain.h"
#include "kernels/cpu/filter.h"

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
  Options options{
      .implementation = trial.implementation, .border = trial.border, .linear = trial.linear};
  if (trial.implementation == "variant4") options.implementation = "register";
  if (trial.implementation == "bonus") options.implementation = "auto";
  if (trial.implementation == "scalar") options.implementation = "cpu";
  return Chain(std::move(steps), options)
      .PlanFor({shape.type, shape.channels, trial.alpha, shape.type});
}

HostMemory PlaceImages(const std::vector<Shape>& shapes, const Backend& backend,
                       std::vector<ImageView>& views) {
  double total = 0;
  for (const Shape& shape : shapes) total += static_cast<double>(PaddedBytes(shape));
  if (total > kMostBytes) {
    throw Error(Reason::kBadOption, "these images would take more than 64 GiB");
  }
  const auto bytes = static_cast<std::size_t>(total);
  HostMemory memory{AllocatePages(bytes)};
  std::byte* next = memory.pages.get();
  memory.pin = backend.Pin({next, bytes});
  for (const Shape& shape : shapes) {
    views.push_back({next, shape});
    next += PaddedBytes(shape);
  }
  return memory;
}

// Each back end is within the contract, so they may be twice that apart.
reference::Comparison CompareWithCpu(Work work) {
  const std::vector<double> got = reference::ToDoubles(work.output);
  reference::Image output(work.output.shape);
  Cores cores;
  std::vector<std::byte> scratch(cpu::ScratchBytes(*work.plan, work.input.shape, cores.count()));
  work.output = output.view();
  work.scratch = scratch.data();
  cpu::Filter({&work, 1}, cores);
  const std::vector<double> wanted = reference::ToDoubles(work.output);
  reference::Comparison result;
  result.compared = got.size();
  result.tolerance =
      output.shape.type == SampleType::kF32 ? 2e-5 * std::max(1.0, std::ranges::max(wanted)) : 1;
  for (std::size_t i = 0; i < got.size(); ++i) {
    const double error = std::abs(got[i] - wanted[i]);
    result.max_error = std::max(result.max_error, std::isnan(error) ? HUGE_VAL : error);
  }
  return result;
}

reference::Comparison Worst(const std::vector<reference::Comparison>& results) {
  reference::Comparison worst = *std::ranges::max_element(
      results, {}, [](const auto& result) { return std::pair(!result.ok(), result.max_error); });
  worst.compared = 0;
  for (const reference::Comparison& result : results) worst.compared += result.compared;
  return worst;
}

}  // namespace

Images::Images(const ImageSettings& settings, const Backend& backend) {
  std::mt19937 random(settings.count);
  const auto vary = [&](int side) {
    return std::uniform_int_distribution(side - side / 3, side + side / 3)(random);
  };
  std::vector<Shape> shapes(settings.count, settings.shape);
  for (Shape& shape : shapes) {
    if (settings.mixed) shape = {vary(shape.width), vary(shape.height), shape.channels, shape.type};
    pixels += static_cast<double>(shape.pixels());
    bytes += static_cast<double>(shape.bytes());
  }
  memory = PlaceImages(shapes, backend, inputs);
  Cores().ParallelFor(inputs.size(),
                      [&](std::size_t i) { reference::FillWithNoise(inputs[i], i); });
}

Workload::Workload(const Trial& trial, const Images& images, const Backend& backend) {
  std::vector<Shape> shapes;
  for (std::size_t i = 0; i < images.inputs.size(); ++i) {
    const Shape& input = images.inputs[i].shape;
    if (i == 0 || trial.own_taps) plans_.push_back(MakePlan(trial, input, i));
    shapes.push_back(plan(i)->OutputShape(input));
  }
  std::vector<ImageView> outputs;
  outputs_ = PlaceImages(shapes, backend, outputs);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    batch_.push_back({plan(i).get(), images.inputs[i], outputs[i]});
    // So that an output that is not written cannot pass as zeros.
    std::fill_n(outputs[i].data, shapes[i].bytes(), std::byte{0xff});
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
  for (const Work& work : batch_) {
    const SizedPlan sized(*work.plan, work.input.shape);
    for (Value value = 0; value <= work.plan->result(); ++value) {
      const Pass& pass = work.plan->passes[value];
      if (std::holds_alternative<Resample>(pass.operation))
        sum += sized.CostOf(value).multiply_adds;
      const Kernel* kernel = pass.kernel();
      if (kernel == nullptr) continue;
      const std::size_t both_ways = kernel->width() + kernel->height();
      sum += CountSamples(sized.ShapeOf(value)) *
             static_cast<double>(kernel->separable() ? std::min(both_ways, kernel->tap_count())
                                                     : kernel->tap_count());
    }
  }
  return sum;
}

double Workload::OutputBytes() const {
  double sum = 0;
  for (const Work& work : batch_) sum += static_cast<double>(work.output.shape.bytes());
  return sum;
}

bool Workload::HasReference() const {
  return ReferenceJob({*plan(0), batch_.front().input.shape}).has_value();
}

reference::Comparison Workload::Check(bool every_image) const {
  std::vector<Work> checked = batch_;
  if (!every_image && checked.size() > 2) checked = {batch_.front(), batch_.back()};
  std::vector<reference::Comparison> results(checked.size());
  if (!HasReference()) {
    std::ranges::transform(checked, results.begin(), CompareWithCpu);
    return Worst(results);
  }
  const auto threads = std::min<std::size_t>(AvailableCores(), checked.size());
  const auto job_of = [](const Work& work) {
    std::optional<reference::Job> job = ReferenceJob({*work.plan, work.input.shape});
    if (!job) throw Error(Reason::kBadOption, "there is no reference for these steps");
    return *std::move(job);
  };
  const reference::Step last = job_of(checked.front()).steps.back();
  const double products_for_a_tap = last.statistic == reference::Statistic::kSum ? 1 : 30;
  double products = 0;
  for (const Work& work : checked) {
    products += products_for_a_tap * CountSamples(work.output.shape) * last.width * last.height;
  }
  const double allowed = (every_image ? kThoroughProducts : kQuickProducts) * threads;

  Cores().ParallelFor(checked.size(), [&](std::size_t i) {
    reference::Job job = job_of(checked[i]);
    job.row_stride =
        static_cast<int>(std::ceil(products / allowed)) | 1;  // Odd: all rows of a tile.
    results[i] = reference::Compare(job, checked[i].input, checked[i].output);
  });
  return Worst(results);
}

}  // namespace sluice::bench
