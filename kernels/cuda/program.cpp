#include "kernels/cuda/program.h"

#include <array>

#include "kernels/cuda/implementations.h"

namespace sluice::cuda {
namespace {

std::vector<std::byte*> Allocate(std::span<const Work> batch, SampleType type,
                                 Workspace& workspace) {
  std::vector<Shape> shapes;
  for (const Work& work : batch) shapes.push_back(work.input.shape.WithType(type));
  return AllocateImages(shapes, workspace);
}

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

}  // namespace

Program::Program(std::span<const Work> batch, Workspace& workspace)
    : batch_(batch), stream_(workspace.stream()) {
  const Plan& plan = *batch.front().plan;
  inputs_ = Allocate(batch, plan.kind.type, workspace);
  outputs_ = Allocate(batch, plan.kind.output_type, workspace);

  std::array<Images, 2> between;
  const Images* from = &inputs_;
  for (std::size_t index = 0; index < plan.passes.size(); ++index) {
    Images& to = index + 1 == plan.passes.size() ? outputs_ : between.at(index % 2);
    if (to.empty()) to = Allocate(batch, SampleType::kF32, workspace);
    const PassBatch pass = Describe(index, *from, to);
    if (const auto* resolve = std::get_if<AlphaResolve>(&plan.passes[index].operation)) {
      launches_.push_back(PrepareAlpha(pass, *resolve, workspace));
    } else {
      const Implementation& implementation = Choose(plan.implementation, pass.kernel());
      launches_.push_back(implementation.prepare(pass, workspace));
      implementations_.emplace_back(implementation.name);
    }
    from = &to;
  }
}

PassBatch Program::Describe(std::size_t pass, const Images& from, const Images& to) const {
  const Plan& plan = *batch_.front().plan;
  PassBatch described{SettingsOf(plan.passes[pass], plan.kind.channels)};
  for (std::size_t i = 0; i < batch_.size(); ++i) {
    const Shape& shape = batch_[i].input.shape;
    const auto* correlation = std::get_if<Correlation>(&batch_[i].plan->passes[pass].operation);
    described.images.push_back({from[i], to[i], from[i], shape.width, shape.height,
                                correlation != nullptr ? correlation->kernel.get() : nullptr});
  }
  return described;
}

void Program::Upload() const {
  for (std::size_t i = 0; i < batch_.size(); ++i) {
    const ConstImageView& input = batch_[i].input;
    Check(cudaMemcpyAsync(inputs_[i], input.data, input.shape.bytes(), cudaMemcpyHostToDevice,
                          stream_),
          "uploading an image");
  }
}

void Program::Run() const {
  for (const Launch& launch : launches_) launch();
}

void Program::Download() const {
  for (std::size_t i = 0; i < batch_.size(); ++i) {
    const ImageView& output = batch_[i].output;
    Check(cudaMemcpyAsync(output.data, outputs_[i], output.shape.bytes(), cudaMemcpyDeviceToHost,
                          stream_),
          "downloading an image");
  }
}

}  // namespace sluice::cuda
