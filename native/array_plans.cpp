#include "native/array_plans.h"

#include <format>
#include <utility>

#include "codecs/planning/image_kind.h"
#include "codecs/planning/profiles.h"
#include "codecs/planning/volumes.h"
#include "common/base/fields.h"
#include "common/base/text.h"
#include "kernels/cuda/linear/selection.h"

namespace sluice::native {
namespace {

std::shared_ptr<const Plan> PlanForRaw(const Chain& chain, const codecs::PageInfo& page) {
  return codecs::PlanForPage(page, InfoOf(Format::kRaw), Format::kRaw, chain);
}

}  // namespace

std::shared_ptr<const Plan> PlanOfArray(const Chain& chain, const Shape& shape,
                                        std::vector<std::string>& warnings, int stack_channel,
                                        int stack_channels) {
  codecs::CheckMayHaveDepth(chain, shape);
  auto plan = PlanForRaw(chain, {.shape = shape,
                                 .layout = ChannelLayout::Usual(shape.channels),
                                 .stack_channel = stack_channel,
                                 .stack_channels = stack_channels});
  warnings = plan->warnings;
  codecs::Metadata none;
  codecs::ApplyProfile(chain, plan, none, warnings);
  return plan;
}

// A plane is to its image what a page is to a hyperstack, so it gets its own channel's numbers.
std::vector<std::shared_ptr<const Plan>> PlansOfPlanes(const Chain& chain, const Plan& whole) {
  const int channels = whole.kind.channels;
  const bool knows_colours = whole.kind.alpha || whole.uses_transform || chain.options().linear;
  if (channels == 1 || knows_colours || !whole.FiltersChannelsApart()) return {};
  std::vector<std::shared_ptr<const Plan>> planes;
  for (int channel = 0; channel < channels; ++channel) {
    planes.push_back(PlanForRaw(chain, {.shape = {1, 1, 1, whole.kind.type},
                                        .layout = ChannelLayout::Usual(1),
                                        .stack_channel = channel,
                                        .stack_channels = channels}));
    // `rgb` leaves three channels alone, but makes three of one.
    if (!planes.back()->FiltersChannelsApart()) return {};
  }
  return planes;
}

void CheckImplementation(const Options& options, MemorySpace space) {
  const std::string& name = options.implementation;
  if (name == cuda::kAutomatic) return;
  const cuda::Implementation* named = cuda::FindImplementation(name);
  // `fft` and `texture` wait for the stream.
  const bool queues =
      named != nullptr && !named->refuses_non_finite && named->alignment == cuda::kLeastAlignment;
  const bool on_host = space == MemorySpace::kHost;
  if (on_host ? name == "cpu" : queues) return;
  throw Error(Reason::kBadOption,
              std::format("the implementation {} cannot filter a {} array", Quoted(name),
                          on_host ? "host" : "device"),
              fields::kImplementation, {{fields::kImplementation, {"auto"}}});
}

Shape CheckedOutputShape(const SizedPlan& sized) {
  for (Value pass = 0; pass <= sized.plan().result(); ++pass) CheckSides(sized.ShapeOf(pass));
  return sized.output();
}

ArrayPlans::ArrayPlans(const Chain& chain, const Shape& shape) : input(shape) {
  CheckSides(shape);
  interleaved = PlanOfArray(chain, shape, warnings);
  output = CheckedOutputShape({*interleaved, shape});
  planes = PlansOfPlanes(chain, *interleaved);
}

ArrayPlans::ArrayPlans(std::shared_ptr<const Plan> plan, const Shape& shape)
    : input(shape), interleaved(std::move(plan)) {
  CheckSides(shape);
  output = CheckedOutputShape({*interleaved, shape});
}

}  // namespace sluice::native
