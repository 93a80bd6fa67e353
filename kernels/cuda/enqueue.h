#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/cuda/runtime/workspace.h"
#include "kernels/cuda/target.h"
#include "kernels/work.h"
#include "sluice/status.h"

// Filters images on a GPU, in the caller's stream and without a server.
namespace sluice::cuda {

// A batch that is queued. It holds the allocator's memory, and gives that back in the stream's
// order when it ends, so it need not outlive the work. The stream and the allocator must outlive
// it.
struct Enqueued {
  // The images that a named implementation, such as `fft`, had to refuse, by place in the batch.
  // Their outputs mean nothing. Only for one that can refuse, this waits for the stream.
  [[nodiscard]] std::map<std::size_t, Status> Failures() const;

  std::vector<std::string> implementations;  // One for each step.
  std::unique_ptr<Workspace> workspace;
  std::string_view named;     // The implementation that flags images, if any.
  std::span<int> non_finite;  // On the device: a flag for each image, or none.
};

// Gets the function that queues the batch's copies and kernels, once its tables are queued. It can
// first make the stream wait for the inputs, or time the call, or repeat it.
using LaunchHook = std::function<void(const std::function<void()>& launch)>;

// Queues each image's plan in `stream`, on the current GPU. It returns without waiting, unless the
// work is long: that is queued in pieces, each when the last is done, and only the final one is
// not waited for.
//
// A view may be in host or device memory, with any row stride. Kernels work in place on one that is
// on the device, has no padding and starts at a multiple of 16 bytes; any other is copied, in the
// same stream. Pixels are borrowed until the stream has done the work, and plans only for the call.
// Once every image is cancelled, no further kernels are queued.
//
// Throws as CheckBatch does, or kBadOption for an implementation that cannot run a plan, or what
// the allocator throws; no output is then written. A fault on the device shows when the caller
// waits for the stream. Thread-safe where the allocator is.
Enqueued Enqueue(
    std::span<const Work> batch, cudaStream_t stream, Allocator& allocator,
    const LaunchHook& hook = [](const std::function<void()>& launch) { launch(); });

// The same, in the stream of `like` and with its allocator, attributes, pacer and store of tables.
Enqueued Enqueue(std::span<const Work> batch, const Workspace& like, const LaunchHook& hook);

// Uploads the tables of a batch that CheckBatch passes, and returns what queues its kernels. That
// borrows the workspace, and may be called many times. The views are ones that need no copy, and
// the plans name no implementation that can refuse an image.
std::function<void()> PrepareLaunch(std::span<const Work> batch, Workspace& workspace);

// About the most that Enqueue takes from its allocator for this image alone. The views need not
// have pixels. Throws kBadOption as Enqueue does, and makes no call to the GPU.
std::size_t DeviceBytes(const Work& work, const Target& target);

}  // namespace sluice::cuda
