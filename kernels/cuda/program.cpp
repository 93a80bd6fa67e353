#include "kernels/cuda/program.h"

#include <algorithm>
#include <utility>

#include "kernels/cuda/selection.h"

namespace sluice::cuda {
namespace {

PassSettings SettingsOf(const Plan& plan, const Pass& pass) {
  PassSettings settings{.channels = plan.kind.channels,
                        .input_type = plan.TypeOf(pass.source),
                        .output_type = pass.output_type,
                        .origin_type = plan.TypeOf(pass.second)};
  const auto [border, value, premultiply] = pass.sampling();
  settings.border = border;
  settings.premultiply = premultiply;
  settings.outside = premultiply ? value * value : value;
  settings.outside_last_channel = value;
  if (const auto* correlation = std::get_if<Correlation>(&pass.operation)) {
    settings.finish = correlation->finish;
    settings.direct = correlation->direct;
  }
  return settings;
}

// All but where the pixels are.
std::vector<PassBatch> DescribePasses(std::span<const Work> batch) {
  const Plan& plan = *batch.front().plan;
  std::vector<PassBatch> passes;
  passes.reserve(plan.passes.size());
  for (const Pass& pass : plan.passes) passes.push_back({SettingsOf(plan, pass)});
  for (const Work& work : batch) {
    const std::vector<Shape> shapes = plan.Shapes(work.input.shape);
    for (std::size_t i = 0; i < passes.size(); ++i) {
      const Pass& pass = work.plan->passes[i];
      const Shape& input = pass.source == kInput ? work.input.shape : shapes[pass.source];
      passes[i].images.push_back({.width = shapes[i].width,
                                  .height = shapes[i].height,
                                  .kernel = pass.kernel(),
                                  .input_size = {input.width, input.height}});
    }
  }
  return passes;
}

// The passes from `first` of which each feeds the next, and nothing else.
std::size_t CountInLine(const Plan& plan, Value first) {
  Value last = first;
  while (plan.passes[last].last_reader == last + 1 && plan.passes[last + 1].source == last) ++last;
  return last - first + 1;
}

}  // namespace

Program::Program(const Placement& placement, Workspace& workspace)
    : batch_(placement.batch()),
      plan_(*batch_.front().plan),
      stream_(workspace.stream()),
      outputs_(placement.outputs()),
      implementations_(plan_.steps) {
  values_[kInput].pixels = placement.inputs();
  std::vector<PassBatch> passes = DescribePasses(batch_);
  for (std::span rest(passes); !rest.empty();) rest = rest.subspan(PrepareNext(rest, workspace));
}

std::size_t Program::PrepareNext(std::span<PassBatch> passes, Workspace& workspace) {
  const auto index = static_cast<Value>(plan_.passes.size() - passes.size());
  const bool automatic = plan_.implementation == "auto";
  const std::size_t fusable = automatic ? CountFusable(passes.first(CountInLine(plan_, index))) : 0;
  passes = passes.first(std::max<std::size_t>(1, fusable));
  Connect(passes, index, workspace);

  PassBatch& first = passes.front();
  const Operation& operation = plan_.passes[index].operation;
  Prepared prepared;
  if (passes.size() > 1) {
    prepared = {"fused", PrepareFused(passes, workspace)};
  } else if (const auto* correlation = std::get_if<Correlation>(&operation)) {
    const Choice choice = automatic ? Fastest(first) : Named(plan_.implementation, *correlation);
    if (choice.name == "fft") AddSpoiledFlags(first, workspace);
    prepared = {choice.name, choice.prepare(first, workspace)};
  } else {
    prepared = PrepareOther(first, operation, workspace);
  }
  launches_.push_back(std::move(prepared.launch));
  for (const Pass& pass : std::span(plan_.passes).subspan(index, passes.size())) {
    if (implementations_[pass.step].empty()) implementations_[pass.step] = prepared.name;
  }
  return passes.size();
}

void Program::AddSpoiledFlags(PassBatch& pass, Workspace& workspace) {
  if (spoiled_ == nullptr) spoiled_ = workspace.Upload(std::vector<int>(batch_.size()));
  for (std::size_t i = 0; i < batch_.size(); ++i) pass.images[i].spoiled = spoiled_ + i;
}

// Takes over the memory of a value of these shapes that nothing from `reader` on reads.
Program::Images Program::Allocate(std::vector<Shape> shapes, Value reader, Workspace& workspace) {
  const auto spent = std::ranges::find_if(values_, [&](const auto& entry) {
    const auto& [value, images] = entry;
    return value != kInput && plan_.passes[value].last_reader < reader && images.shapes == shapes;
  });
  if (spent != values_.end()) return std::move(values_.extract(spent).mapped());
  std::vector<std::byte*> pixels = AllocateImages(shapes, workspace);
  return {std::move(shapes), std::move(pixels)};
}

void Program::Connect(std::span<PassBatch> passes, Value first, Workspace& workspace) {
  const auto last = static_cast<Value>(first + passes.size() - 1);
  PassBatch& writer = passes.back();
  Images output{.pixels = outputs_};
  if (last + 1 < std::ssize(plan_.passes)) {
    std::vector<Shape> shapes;
    shapes.reserve(writer.images.size());
    for (const PassImage& image : writer.images) {
      shapes.push_back(
          {image.width, image.height, plan_.kind.channels, writer.settings.output_type});
    }
    output = Allocate(std::move(shapes), first, workspace);
  }
  for (std::size_t i = 0; i < batch_.size(); ++i) {
    passes.front().images[i].input = values_.at(plan_.passes[first].source).pixels[i];
    passes.front().images[i].origin = values_.at(plan_.passes[first].second).pixels[i];
    writer.images[i].output = output.pixels[i];
  }
  values_[last] = std::move(output);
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
