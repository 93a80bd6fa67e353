#include "kernels/cuda/point/tone_list.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "common/plan/plan.h"
#include "kernels/cuda/runtime/resident.h"

namespace sluice::cuda {
namespace {

// So that a launch's cost stays near that of its kernel.
constexpr std::size_t kMostTonePasses = 8;

// Empty for a pass of another kind.
std::vector<Tone> TonesOf(const PassBatch& batch) {
  if (const auto* tones = std::get_if<Tones>(&batch.pass->operation)) return tones->of_channel;
  const auto* pointwise = std::get_if<Pointwise>(&batch.pass->operation);
  const auto* sum =
      pointwise != nullptr ? std::get_if<point::WeightedSum>(&pointwise->function) : nullptr;
  if (sum == nullptr || *sum != point::WeightedSum{} || pointwise->absolute ||
      pointwise->epilogue.input_gain != 0 || batch.pass->PixelInputs().size() > 1) {
    return {};
  }
  const Epilogue& epilogue = pointwise->epilogue;
  std::vector<Tone> lines(batch.settings.channels,
                          {Tone::Kind::kLine, epilogue.gain, epilogue.offset});
  if (epilogue.kept_channel != kNoChannel)
    lines[epilogue.kept_channel] = {Tone::Kind::kLine, epilogue.kept_gain};
  return lines;
}

// Those of one plan all have the same. May be null.
const SharedTable* CurvesOf(std::span<const PassBatch> passes) {
  for (const PassBatch& pass : passes) {
    const auto* tones = std::get_if<Tones>(&pass.pass->operation);
    if (tones != nullptr && tones->curves != nullptr) return tones->curves.get();
  }
  return nullptr;
}

}  // namespace

std::size_t CountTones(std::span<const PassBatch> passes) {
  std::size_t count = 0;
  while (count < std::min(passes.size(), kMostTonePasses) && !TonesOf(passes[count]).empty())
    ++count;
  return count;
}

bool HasTones(std::span<const PassBatch> passes) {
  return std::ranges::any_of(passes, [](const PassBatch& pass) {
    return std::holds_alternative<Tones>(pass.pass->operation);
  });
}

ToneList UploadTones(std::span<const PassBatch> passes, Workspace& workspace) {
  if (passes.empty()) return {};
  std::vector<Tone> all;
  for (const PassBatch& pass : passes) std::ranges::copy(TonesOf(pass), std::back_inserter(all));
  const SharedTable* curves = CurvesOf(passes);
  return {workspace.Upload(all), curves != nullptr ? Resident(*curves, workspace) : nullptr,
          static_cast<int>(passes.size()), passes.front().settings.channels};
}

const float* UploadByteTable(std::span<const PassBatch> passes, Workspace& workspace) {
  const SharedTable* curves = CurvesOf(passes);
  std::vector<float> table(std::size_t{kByteLevels} * passes.front().settings.channels);
  for (std::size_t i = 0; i < table.size(); ++i) table[i] = static_cast<float>(i % kByteLevels);
  for (const PassBatch& pass : passes) {
    float* levels = table.data();
    for (const Tone& tone : TonesOf(pass)) {
      tone.Apply(curves != nullptr ? curves->values().data() : nullptr, levels, kByteLevels);
      levels += kByteLevels;
    }
  }
  return workspace.Upload(table);
}

}  // namespace sluice::cuda
