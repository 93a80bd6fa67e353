#include "kernels/cuda/staging.h"

#include <algorithm>
#include <cstdint>

#include "kernels/cuda/linear/selection.h"

namespace sluice::cuda {
namespace {

constexpr std::size_t kLongestCopyBytes = std::size_t{256} << 20;

// Zero where kernels can take the view as it is.
std::size_t StagedBytes(const ConstImageView& view, const Plan& plan) {
  const Implementation* named = FindImplementation(plan.implementation);
  const std::size_t alignment = named != nullptr ? named->alignment : kLeastAlignment;
  const bool ready = view.space == MemorySpace::kDevice && view.packed() &&
                     reinterpret_cast<std::uintptr_t>(view.data) % alignment == 0;
  return ready ? 0 : AlignedBytes(view.shape);
}

// Inputs lie together, and so do outputs, as a stack of equal images has kernels of its own.
template <class View>
void PlaceCopies(std::span<Work> batch, View Work::* side, Workspace& workspace) {
  std::size_t total = 0;
  for (const Work& work : batch) total += StagedBytes(work.*side, *work.plan);
  if (total == 0) return;
  std::byte* next = workspace.Allocate(total);
  for (Work& work : batch) {
    const std::size_t bytes = StagedBytes(work.*side, *work.plan);
    if (bytes == 0) continue;
    work.*side = {.data = next, .shape = (work.*side).shape, .space = MemorySpace::kDevice};
    next += bytes;
  }
}

// Copies that the driver takes in one call, which halves the cost of each for small images.
class Copies {
 public:
  Copies(cudaStream_t stream, const DeviceAttributes& device) : stream_(stream), device_(device) {}

  void Add(const Work& work, const ImageView& to, const ConstImageView& from) {
    if (to.data == from.data || work.cancelled()) return;
    if (!from.packed() || !ConstImageView(to).packed()) {
      return Check(
          cudaMemcpy2DAsync(to.data, to.stride(), from.data, from.stride(), from.shape.row_bytes(),
                            from.shape.height, cudaMemcpyDefault, stream_),
          "copying an image");
    }
    if (from.shape.bytes() > kLongestCopyBytes) {
      return CopyUnlessCancelled(work, to.data, from.data, from.shape.bytes(), stream_);
    }
    to_.push_back(to.data);
    from_.push_back(from.data);
    bytes_.push_back(from.shape.bytes());
  }

  void Queue() const {
    if (!CopiesAsBatch(to_.size(), stream_, device_)) {
      for (std::size_t i = 0; i < to_.size(); ++i) Copy(to_[i], from_[i], bytes_[i], stream_);
      return;
    }
    cudaMemcpyAttributes attributes{.srcAccessOrder = cudaMemcpySrcAccessOrderStream};
    std::size_t first = 0;
    Check(cudaMemcpyBatchAsync(to_.data(), from_.data(), bytes_.data(), to_.size(), &attributes,
                               &first, 1, stream_),
          "copying images");
  }

 private:
  cudaStream_t stream_;
  const DeviceAttributes& device_;
  std::vector<void*> to_;
  std::vector<const void*> from_;
  std::vector<std::size_t> bytes_;
};

}  // namespace

void CopyUnlessCancelled(const Work& work, std::byte* to, const std::byte* from, std::size_t bytes,
                         cudaStream_t stream) {
  for (std::size_t done = 0; done < bytes && !work.cancelled(); done += kLongestCopyBytes) {
    Copy(to + done, from + done, std::min(bytes - done, kLongestCopyBytes), stream);
    work.on_progress();
  }
}

// The driver takes no batch in the legacy default stream. It reads a batch's registered memory by
// its host address, which spoils the context on a device that knows it by another.
bool CopiesAsBatch(std::size_t count, cudaStream_t stream, const DeviceAttributes& device) {
  return count > 1 && stream != nullptr && stream != cudaStreamLegacy && device.uses_host_pointers;
}

Staging::Staging(std::span<const Work> batch, Workspace& workspace)
    : batch_(batch), staged_(batch.begin(), batch.end()), device_(workspace.device()) {
  PlaceCopies(staged_, &Work::input, workspace);
  PlaceCopies(staged_, &Work::output, workspace);
}

std::size_t Staging::Bytes(const Work& work) {
  return StagedBytes(work.input, *work.plan) + StagedBytes(work.output, *work.plan);
}

bool Staging::copies_inputs() const {
  const auto pixels = [](const Work& work) { return work.input.data; };
  return !std::ranges::equal(batch_, staged_, {}, pixels, pixels);
}

bool Staging::copies_outputs() const {
  const auto pixels = [](const Work& work) { return work.output.data; };
  return !std::ranges::equal(batch_, staged_, {}, pixels, pixels);
}

void Staging::CopyInputs(cudaStream_t stream) const {
  Copies copies(stream, device_);
  for (std::size_t i = 0; i < batch_.size(); ++i) {
    const ConstImageView& copy = staged_[i].input;
    ImageView to{const_cast<std::byte*>(copy.data), copy.shape};
    ConstImageView from = batch_[i].input;
    // The rows that a crop discards need not come.
    if (const std::optional<Rect> kept = batch_[i].plan->Cropped(from.shape);
        kept && to.data != from.data) {
      to.data += kept->y * to.stride();
      from.data += kept->y * from.stride();
      to.shape.height = from.shape.height = kept->height;
    }
    copies.Add(batch_[i], to, from);
  }
  copies.Queue();
}

void Staging::CopyOutputs(cudaStream_t stream) const {
  Copies copies(stream, device_);
  for (std::size_t i = 0; i < batch_.size(); ++i) {
    copies.Add(batch_[i], batch_[i].output, staged_[i].output);
  }
  copies.Queue();
}

}  // namespace sluice::cuda
