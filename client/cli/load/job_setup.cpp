#include "client/cli/load/job_setup.h"

#include <algorithm>
#include <limits>

#include "common/filters/chain.h"

namespace sluice::cli {
namespace {

// An open loop's default bounds, which keep any server busy. An image that is due beyond them waits
// in the client, and that wait counts as latency.
constexpr std::size_t kOpenLoopBytes = std::size_t{256} << 20;
constexpr std::size_t kOpenLoopImages = 256;

constexpr std::size_t kPadding = 64 << 10;
constexpr std::size_t kFileGrowth = 8;
constexpr std::size_t kMinFileResultBytes = std::size_t{512} << 20;

std::size_t InFlight(const LoadCommand& command, const std::vector<TestImage>& images) {
  const int closed = std::ranges::max(command.levels, {}, &Level::concurrency).concurrency;
  if (closed > 0) return closed;
  if (command.max_in_flight) return *command.max_in_flight;
  const std::size_t mean = TotalBytes(images) / images.size() + 1;
  return std::clamp<std::size_t>(kOpenLoopBytes / mean, 4, kOpenLoopImages);
}

std::size_t RawResultBytes(const Recipe& recipe, const Shape& raw) {
  const SampleType type = recipe.options.output_type.value_or(raw.type);
  const std::size_t unresized = raw.WithType(type).bytes();
  try {
    const Chain chain(recipe.steps, recipe.options);
    const std::size_t bytes =
        chain.PlanFor({raw.type, raw.channels, false, type})->OutputShape(raw).bytes();
    // A job adds a quarter to the result size that it estimates for an enlarged image.
    return bytes > unresized ? bytes + bytes / 4 : unresized;
  } catch (const Error&) {
    return unresized;  // The server may know more filters.
  }
}

// The bytes for this many result buffers. They are sized tightly for raw pixels, as the server
// takes time to pin those, and generously for files, where only touched pages cost anything.
std::size_t ResultBufferBytes(const LoadCommand& command, const std::vector<TestImage>& images,
                              std::size_t results) {
  if (const std::optional<Shape>& raw = images.front().input.raw) {
    return results * (std::max(raw->bytes(), RawResultBytes(command.recipe, *raw)) + kPadding);
  }
  return kMinFileResultBytes + results * kFileGrowth * (TotalBytes(images) / images.size());
}

}  // namespace

JobOptions OptionsFor(const LoadCommand& command, const std::vector<TestImage>& images) {
  const std::size_t in_flight = InFlight(command, images);
  // The next image is sent while the last result is still being looked at.
  const std::size_t results = in_flight + (command.verify ? UsefulThreads() : 2);
  // A job lends no more than half its region for inputs.
  const std::size_t inputs = TotalBytes(images) + images.size() * kPadding;
  const std::size_t region = inputs + std::max(inputs, ResultBufferBytes(command, images, results));
  return {.streams = command.connections.value_or(std::min<int>(in_flight, UsefulThreads())),
          .max_images = in_flight,
          // Images share their bytes, so their number is the only bound.
          .max_bytes = std::numeric_limits<std::size_t>::max() / 2,
          .shared_bytes = command.no_shared_memory ? 0 : region};
}

void MoveInto(Job& job, std::vector<TestImage>& images) {
  for (TestImage& image : images) {
    const Buffer buffer = job.Allocate(image.input.bytes.size());
    auto next = buffer.data().begin();
    for (const Bytes::Piece piece : image.input.bytes.pieces()) {
      next = std::ranges::copy(piece, next).out;
    }
    image.input.bytes = buffer.bytes();
  }
}

}  // namespace sluice::cli
