#include "kernels/work.h"

#include <algorithm>
#include <cstdint>
#include <format>

#include "sluice/status.h"

namespace sluice {
namespace {

// Null where the view is sound.
const char* FaultOf(const ConstImageView& view) {
  const Shape& shape = view.shape;
  if (view.data == nullptr || shape.width < 1 || shape.height < 1) return "has no pixels";
  if (view.stride() < shape.row_bytes()) return "has a row stride that is shorter than a row";
  const std::size_t starts = reinterpret_cast<std::uintptr_t>(view.data) | view.stride();
  return starts % SampleBytes(shape.type) != 0 ? "is not aligned to its samples" : nullptr;
}

}  // namespace

void CheckBatch(std::span<const Work> batch) {
  for (std::size_t index = 0; index < batch.size(); ++index) {
    const auto refuse = [&](const char* part, const char* fault) {
      if (fault == nullptr) return;
      throw Error(Reason::kBadRequest, std::format("the {} of image {} {}", part, index, fault));
    };
    const Work& work = batch[index];
    const Plan& plan = *work.plan;
    if (!plan.BatchesWith(*batch.front().plan)) refuse("plan", "differs from the first image's");
    refuse("input", FaultOf(work.input));
    refuse("output", FaultOf(work.output));
    if (work.input.shape.type != plan.kind.type ||
        work.input.shape.channels != plan.kind.channels) {
      refuse("input", "has other samples or channels than its plan was made for");
    }
    if (plan.volume ? !work.input.packed() || !ConstImageView(work.output).packed()
                    : work.input.shape.depth != 1)
      refuse("input", "is a volume that has padding, or whose plan is for images");
    if (work.output.shape != plan.OutputShape(work.input.shape)) {
      refuse("output", "does not have the shape that its plan writes");
    }
  }
}

bool IsAbandoned(std::span<const Work> batch) {
  return std::ranges::all_of(batch, [](const Work& work) { return work.cancelled(); });
}

}  // namespace sluice
