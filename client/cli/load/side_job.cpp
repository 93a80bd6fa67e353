#include "client/cli/load/side_job.h"

#include <format>
#include <future>
#include <utility>

#include "client/cli/interrupts.h"

namespace sluice::cli {
namespace {

constexpr std::chrono::seconds kPatience{120};

Recipe Identity(const Encoding& encoding) {
  return {.steps = {{.text = "identity"}},
          .options = {.implementation = "cpu", .alpha = AlphaMode::kPlain},
          .encoding = encoding};
}

}  // namespace

SideJob::SideJob(const ServerLink& server)
    : job_(server.Start(Identity({}), {.streams = 1, .shared_bytes = 0})) {}

Result SideJob::Filter(Input input, Recipe recipe) {
  recipe.options.implementation = "cpu";
  input.recipe = {std::move(recipe.steps), recipe.options, recipe.encoding};
  job_.Submit(std::move(input));
  auto next = std::async(std::launch::async, [this] { return job_.Next(); });
  const Clock::time_point deadline = Clock::now() + kPatience;
  while (next.wait_for(kInterruptPeriod) != std::future_status::ready) {
    if (Interrupted() || Clock::now() > deadline) job_.Cancel();
  }
  std::optional<Result> result = next.get();
  if (!result) {
    throw Error(Reason::kUnavailable, Interrupted()
                                          ? "interrupted"
                                          : std::format("no result in {} s", kPatience.count()));
  }
  if (const Status& status = result->report.status; !status.ok()) {
    throw Error(status.reason, status.message);
  }
  return std::move(*result);
}

Result SideJob::Convert(Input input, const Encoding& encoding) {
  return Filter(std::move(input), Identity(encoding));
}

}  // namespace sluice::cli
