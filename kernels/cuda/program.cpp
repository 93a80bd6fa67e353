#include "kernels/cuda/program.h"

#include <algorithm>
#include <utility>

#include "kernels/cuda/selection.h"

namespace sluice::cuda {
namespace {

PassSettings SettingsOf(const Pass& pass, int channels) {
  PassSettings settings{.channels = channels,
                        .input_type = pass.input_type,
                        .output_type = pass.output_type,
                        .origin_type = pass.input_type};
  if (const auto* correlation = std::get_if<Correlation>(&pass.operation)) {
    const auto [border, value, premultiply] = correlation->sampling;
    settings.border = border;
    settings.premultiply = premultiply;
    settings.outside = premultiply ? value * value : value;
    settings.outside_last_channel = value;
    settings.finish = correlation->finish;
  }
  return settings;
}

// All but where the pixels are.
PassBatch Describe(std::span<const Work> batch, std::size_t pass) {
  const Plan& plan = *batch.front().plan;
  PassBatch described{SettingsOf(plan.passes[pass], plan.kind.channels)};
  for (const Work& work : batch) {
    const auto* correlation = std::get_if<Correlation>(&work.plan->passes[pass].operation);
    described.images.push_back(
        {.width = work.input.shape.width,
         .height = work.input.shape.height,
         .kernel = correlation != nullptr ? correlation->kernel.get() : nullptr});
  }
  return described;
}

}  // namespace

Program::Program(const Placement& placement, Workspace& workspace)
    : batch_(placement.batch()),
      plan_(*batch_.front().plan),
      stream_(workspace.stream()),
      inputs_(placement.inputs()),
      outputs_(placement.outputs()),
      latest_(inputs_) {
  std::vector<PassBatch> passes;
  passes.reserve(plan_.passes.size());
  for (std::size_t i = 0; i < plan_.passes.size(); ++i) passes.push_back(Describe(batch_, i));
  for (std::span rest(passes); !rest.empty();) rest = rest.subspan(PrepareNext(rest, workspace));
}

std::size_t Program::PrepareNext(std::span<PassBatch> passes, Workspace& workspace) {
  const bool automatic = plan_.implementation == "auto";
  const std::size_t count = automatic ? std::max<std::size_t>(1, CountFusable(passes)) : 1;
  PassBatch& first = passes.front();
  Connect(first, passes[count - 1], count == passes.size(), workspace);

  const auto& operation = plan_.passes[plan_.passes.size() - passes.size()].operation;
  if (count > 1) {
    launches_.push_back(PrepareFused(passes.first(count), workspace));
    implementations_.insert(implementations_.end(), count, "fused");
  } else if (const auto* correlation = std::get_if<Correlation>(&operation)) {
    const Choice choice = automatic ? Fastest(first) : Named(plan_.implementation, *correlation);
    if (choice.name == "fft") AddSpoiledFlags(first, workspace);
    launches_.push_back(choice.prepare(first, workspace));
    implementations_.emplace_back(choice.name);
  } else {
    launches_.push_back(PrepareAlpha(first, std::get<AlphaResolve>(operation), workspace));
  }
  return count;
}

void Program::AddSpoiledFlags(PassBatch& pass, Workspace& workspace) {
  if (spoiled_ == nullptr) spoiled_ = workspace.Upload(std::vector<int>(batch_.size()));
  for (std::size_t i = 0; i < batch_.size(); ++i) pass.images[i].spoiled = spoiled_ + i;
}

// Intermediates take turns in two sets of images, which are allocated when first needed.
void Program::Connect(PassBatch& first, PassBatch& last, bool ends_plan, Workspace& workspace) {
  Images to = ends_plan ? outputs_ : std::move(spare_);
  if (to.empty()) to = AllocateFloatImages(first, workspace);
  for (std::size_t i = 0; i < batch_.size(); ++i) {
    first.images[i].input = first.images[i].origin = latest_[i];
    last.images[i].output = to[i];
  }
  spare_ = latest_ == inputs_ ? Images() : latest_;
  latest_ = std::move(to);
}

BatchOutcome Program::Outcome() const {
  BatchOutcome outcome{implementations_};
  if (plan_.implementation != "fft" || spoiled_ == nullptr) return outcome;
  std::vector<int> spoiled(batch_.size());
  Check(cudaMemcpyAsync(spoiled.data(), spoiled_, spoiled.size() * sizeof(int),
                        cudaMemcpyDeviceToHost, stream_),
        "downloading a table");
  Check(cudaStreamSynchronize(stream_), "downloading a table");
  for (std::size_t i = 0; i < spoiled.size(); ++i) {
    if (spoiled[i] == 0) continue;
    outcome.failures[i] = {Reason::kBadOption,
                           "implementation 'fft' would spread this image's NaN, infinity or huge "
                           "value over all of it; 'auto' keeps them in their windows"};
  }
  return outcome;
}

void Program::Run() const {
  for (const Launch& launch : launches_) launch();
}

}  // namespace sluice::cuda
