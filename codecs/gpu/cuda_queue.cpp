// Copies go through two pinned buffers in turn, so that the host fills or empties one while the GPU
// works on the other. Memory that is pinned itself needs neither.

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "codecs/gpu/queue.h"
#include "kernels/cuda/runtime/runtime.h"
#include "sluice/status.h"

namespace sluice::codecs {
namespace {

constexpr std::size_t kStagingBytes = std::size_t{2} << 20;
constexpr std::size_t kTableBytes = std::size_t{8} << 20;
constexpr std::size_t kTableAlignment = 16;

// Shorter pieces are quicker to gather than to copy one by one.
bool IsLongAndPinned(std::span<const std::byte> host) {
  constexpr std::size_t kLeastBytes = 256 << 10;
  cudaPointerAttributes attributes{};
  return host.size() >= kLeastBytes &&
         cudaPointerGetAttributes(&attributes, host.data()) == cudaSuccess &&
         attributes.type == cudaMemoryTypeHost;
}

class CudaQueue final : public Queue {
 public:
  CudaQueue() {
    void* memory = nullptr;
    cuda::Check(cudaHostAlloc(&memory, 2 * kStagingBytes, cudaHostAllocDefault),
                "pinning host memory");
    pinned_.reset(static_cast<std::byte*>(memory));
    cuda::Check(cudaMalloc(&memory, kTableBytes), "allocating GPU memory");
    tables_.reset(static_cast<std::byte*>(memory));
  }

  void Upload(void* to, std::span<const std::byte> from) override {
    if (IsLongAndPinned(from)) {
      Flush();
      return cuda::Copy(to, from.data(), from.size(), stream_.get());
    }
    for (auto* next = static_cast<std::byte*>(to); !from.empty();) {
      // Neighbouring tables go as one copy, with their padding.
      const std::size_t padding = PaddingBefore(next);
      if (padding < kTableAlignment && used_ + padding < kStagingBytes) {
        used_ += padding;
        unsent_.bytes += padding;
      } else {
        Flush();
      }
      const std::span<std::byte> staged = Stage(from.size());
      std::memcpy(staged.data(), from.data(), staged.size());
      if (unsent_.bytes == 0) unsent_ = {next, staged.data()};
      unsent_.bytes += staged.size();
      next += staged.size();
      from = from.subspan(staged.size());
    }
  }

  void Download(std::span<std::byte> to, const void* from) override {
    Flush();
    if (IsLongAndPinned(to)) return cuda::Copy(to.data(), from, to.size(), stream_.get());
    for (const auto* next = static_cast<const std::byte*>(from); !to.empty();) {
      const std::span<std::byte> staged = Stage(to.size());
      cuda::Copy(staged.data(), next, staged.size(), stream_.get());
      buffers_.at(current_).arrivals.push_back({to.data(), staged.data(), staged.size()});
      next += staged.size();
      to = to.subspan(staged.size());
    }
  }

  void Wait() override {
    SwapBuffers();
    Collect(buffers_.at(1 - current_));
    busy_ = false;
  }

  void Reset() noexcept override {
    if (busy_) stream_.Drain();
    for (Buffer& buffer : buffers_) {
      buffer.arrivals.clear();
      buffer.in_use = false;
    }
    busy_ = false;
    unsent_ = {};
    used_ = table_bytes_ = 0;
  }

  void* Flush() override {
    busy_ = true;
    const Piece piece = std::exchange(unsent_, {});
    if (piece.bytes > 0) cuda::Copy(piece.to, piece.from, piece.bytes, stream_.get());
    return stream_.get();
  }

 private:
  struct Piece {
    std::byte* to = nullptr;
    const std::byte* from = nullptr;
    std::size_t bytes = 0;
  };
  struct Buffer {
    cuda::Event done;
    bool in_use = false;
    std::vector<Piece> arrivals;
  };

  void* AllocateTable(std::size_t bytes) override {
    if (bytes > kTableBytes - table_bytes_) {
      throw Error(Reason::kOutOfMemory, "a batch has too many parts for a codec's tables");
    }
    return tables_.get() +
           std::exchange(table_bytes_, table_bytes_ + RoundUp(bytes, kTableAlignment));
  }

  // What lies between the unsent bytes and `next`, if that may be overwritten. Otherwise, a lot.
  [[nodiscard]] std::size_t PaddingBefore(const std::byte* next) const {
    if (unsent_.bytes == 0) return kStagingBytes;
    const auto address = [](const void* place) { return reinterpret_cast<std::uintptr_t>(place); };
    const std::size_t gap = address(next) - address(unsent_.to + unsent_.bytes);
    return gap == 0 || address(next) - address(tables_.get()) < kTableBytes ? gap : kStagingBytes;
  }

  // Up to that many bytes of the current buffer.
  std::span<std::byte> Stage(std::size_t bytes) {
    if (used_ == kStagingBytes) SwapBuffers();
    bytes = std::min(bytes, kStagingBytes - used_);
    return {pinned_.get() + current_ * kStagingBytes + std::exchange(used_, used_ + bytes), bytes};
  }

  // Leaves the current buffer to the GPU, and waits for the other.
  void SwapBuffers() {
    Flush();
    buffers_.at(current_).done.Record(stream_.get());
    buffers_.at(current_).in_use = true;
    current_ = 1 - current_;
    used_ = 0;
    Collect(buffers_.at(current_));
  }

  static void Collect(Buffer& buffer) {
    if (!std::exchange(buffer.in_use, false)) return;
    buffer.done.Wait();
    for (const Piece& piece : buffer.arrivals) std::memcpy(piece.to, piece.from, piece.bytes);
    buffer.arrivals.clear();
  }

  cuda::Owned<std::byte, cudaFreeHost> pinned_;
  cuda::Owned<std::byte, cudaFree> tables_;
  cuda::Stream stream_;
  std::array<Buffer, 2> buffers_;
  std::size_t current_ = 0;
  std::size_t used_ = 0;  // Of the current buffer.
  std::size_t table_bytes_ = 0;
  Piece unsent_;       // An upload that is staged, and that the next may lengthen.
  bool busy_ = false;  // The stream may have work.
};

}  // namespace

std::unique_ptr<Queue> MakeCudaQueue(int device) {
  cuda::UseDevice(device);
  return std::make_unique<CudaQueue>();
}

}  // namespace sluice::codecs
