#include "client/cli/helper_requests.h"

#include <cstring>
#include <future>
#include <utility>

#include "client/cli/interrupts.h"

namespace sluice::cli {
namespace {

constexpr std::chrono::seconds kRequestTimeout{120};

Recipe Identity(const Encoding& encoding) {
  return {.steps = {{.text = "identity"}},
          .options = {.implementation = "cpu", .alpha = AlphaMode::kPlain},
          .encoding = encoding};
}

}  // namespace

Result FilterOne(Job& job, Input input, Clock::time_point deadline) {
  input.results = {0};
  job.Submit(std::move(input));
  auto next = std::async(std::launch::async, [&] { return job.Next(); });
  while (next.wait_for(kInterruptPeriod) != std::future_status::ready) {
    if (Interrupted() || Clock::now() > deadline) job.Cancel();
  }
  std::optional<Result> result = next.get();
  if (!result)
    throw Error(Reason::kUnavailable, Interrupted() ? "interrupted" : "no result in time");
  if (!result->report.status.ok()) throw Error(std::move(result->report.status));
  return std::move(*result);
}

FloatImage DecodeAsFloats(Job& job, std::vector<std::byte> file, bool volume) {
  Recipe recipe = Identity({.format = Format::kRaw});
  recipe.options.output_type = SampleType::kF32;
  recipe.options.volume = volume;
  const Result result = FilterOne(job, {.bytes = Bytes(std::move(file)),
                                        .recipe = {recipe.steps, recipe.options, recipe.encoding}});
  const Shape& shape = result.report.shape;
  const std::vector<std::byte> bytes = result.bytes.ToVector();
  if (shape.type != SampleType::kF32 || bytes.size() != shape.bytes()) {
    throw Error(Reason::kInternal, "the result does not have the shape that the server reports");
  }
  FloatImage image{shape, std::vector<float>(shape.samples())};
  std::memcpy(image.samples.data(), bytes.data(), shape.bytes());
  return image;
}

HelperRequests::HelperRequests(const ServerLink& server)
    : job_(server.Start(Identity({}), {.streams = 1, .shared_bytes = 0})) {}

Result HelperRequests::Filter(Input input, Recipe recipe) {
  recipe.options.implementation = "cpu";
  input.recipe = {std::move(recipe.steps), recipe.options, recipe.encoding};
  return FilterOne(job_, std::move(input), Clock::now() + kRequestTimeout);
}

Result HelperRequests::Convert(Input input, const Encoding& encoding) {
  return Filter(std::move(input), Identity(encoding));
}

}  // namespace sluice::cli
