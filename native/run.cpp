#include "native/run.h"

#include <algorithm>
#include <functional>

#include "codecs/planning/digit_check.h"
#include "codecs/planning/habit_warnings.h"
#include "native/host.h"

namespace sluice::native {
namespace {

void RunOnHost(const Chain& chain, const ArrayPlans& plans, const ConstArrayView& input,
               const ArrayView& output, const RunOptions& options, codecs::Warnings& warnings) {
  HostMemory memory;
  Arrangement arranged =
      Arrange(plans, input, output, std::bind_front(&HostMemory::Allocate, &memory));
  std::ranges::for_each(arranged.before, CopyOnHost);
  const Work& first = arranged.batches.front().front();
  codecs::WarnOfHabits(chain, *first.plan, first.input, warnings);
  for (std::vector<Work>& batch : arranged.batches) {
    for (Work& work : batch) {
      codecs::DigitCheck(work.input, chain.options().exact_nodata).Warn(*work.plan, warnings);
      if (options.cancelled) work.cancelled = std::cref(options.cancelled);
    }
    FilterOnHost(batch);
  }
  if (options.cancelled && options.cancelled()) return;
  std::ranges::for_each(arranged.after, CopyOnHost);
}

}  // namespace

std::vector<std::string> RunPlans(const Chain& chain,
                                  const std::shared_ptr<const ArrayPlans>& plans,
                                  const ConstArrayView& input, const ArrayView& output,
                                  const RunOptions& options, CallCache& device_calls) {
  CheckArrays(*plans, input, output);
  CheckImplementation(chain.options(), input.space);
  codecs::Warnings warnings = plans->warnings;
  if (input.count == 0) return warnings;
  if (input.space == MemorySpace::kHost) {
    RunOnHost(chain, *plans, input, output, options, warnings);
  } else {
    codecs::WarnOfHabits(chain, *plans->interleaved, {.shape = input.shape, .space = input.space},
                         warnings);
    device_calls.Run(plans, input, output, options.stream);
  }
  return warnings;
}

}  // namespace sluice::native
