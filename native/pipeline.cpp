#include "sluice/pipeline.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "codecs/planning/whole_chain.h"
#include "common/plan/sized_plan.h"
#include "native/cuda/call_cache.h"
#include "native/run.h"

namespace sluice {
namespace {

using native::ArrayPlans;

constexpr std::size_t kMostShapes = 32;

}  // namespace

struct Pipeline::State {
  explicit State(std::shared_ptr<const Chain> made) : chain(std::move(made)) {}

  std::shared_ptr<const ArrayPlans> PlansFor(const Shape& shape) {
    const std::scoped_lock lock(mutex);
    const auto found = std::ranges::find(plans, shape, &ArrayPlans::input);
    if (found != plans.end()) return *found;
    if (plans.size() == kMostShapes) plans.erase(plans.begin());
    return plans.emplace_back(std::make_shared<const ArrayPlans>(*chain, shape));
  }

  std::shared_ptr<const Chain> chain;
  std::mutex mutex;
  std::vector<std::shared_ptr<const ArrayPlans>> plans;
  native::CallCache device_calls;
};

Pipeline::Pipeline(std::vector<Step> steps, Options options)
    : state_(std::make_shared<State>(codecs::MakeChain(std::move(steps), std::move(options)))) {}

Shape Pipeline::OutputShape(const Shape& input) const { return state_->PlansFor(input)->output; }

bool Pipeline::projects() const { return state_->chain->WidestPlan()->Projects(); }

std::optional<Halo> Pipeline::halo() const {
  const Chain& chain = *state_->chain;
  // Hidden colours are filled in before a step reads them, which reaches further.
  const bool alpha = chain.options().alpha == AlphaMode::kAuto;
  const auto plan = alpha ? chain.PlanFor({.type = SampleType::kF32,
                                           .channels = 4,
                                           .alpha = true,
                                           .output_type = SampleType::kF32})
                          : chain.WidestPlan();
  if (!std::ranges::all_of(plan->passes,
                           [](const Pass& pass) { return pass.Window().has_value(); }))
    return std::nullopt;
  constexpr int kMiddle = 1 << 27;  // Of an image whose edges no window reaches.
  const Shape vast{2 * kMiddle, 2 * kMiddle, plan->kind.channels, plan->kind.type, 2 * kMiddle};
  const Rect read = SizedPlan(*plan, vast).InputRect({kMiddle, kMiddle, 1, 1, kMiddle, 1});
  const auto reach = [](Interval along) {
    return std::max(kMiddle - along.first, along.end() - 1 - kMiddle);
  };
  return Halo{reach(read.Along(Axis::kY)), reach(read.Along(Axis::kX)),
              reach(read.Along(Axis::kZ))};
}

std::vector<std::string> Pipeline::Run(const ConstArrayView& input, const ArrayView& output,
                                       const RunOptions& options) const {
  return native::RunPlans(*state_->chain, state_->PlansFor(input.shape), input, output, options,
                          state_->device_calls);
}

}  // namespace sluice
