#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "kernels/cuda/runtime/allocator.h"

namespace sluice::cuda {

class Pacer;

// Takes a workspace's tables, for a caller who keeps them apart or sends them together. That caller
// sees to it that they are there before the work.
class TableStore {
 public:
  virtual ~TableStore() = default;

  // Where a copy will be on the device, aligned to Workspace::kAlignment.
  [[nodiscard]] virtual std::byte* Add(std::span<const std::byte> table) = 0;
  [[nodiscard]] virtual cudaStream_t stream() const = 0;
};

// The device memory of some work in one stream. It borrows the stream, the allocator and the pacer,
// and gives all back when it ends, without waiting for the work. For one thread.
class Workspace {
 public:
  static constexpr std::size_t kAlignment = 512;  // What a texture needs.

  // Only work that launches kernels needs a pacer.
  Workspace(cudaStream_t stream, Allocator& allocator,
            const DeviceAttributes& device = CurrentAttributes(), Pacer* pacer = nullptr,
            TableStore* tables = nullptr)
      : stream_(stream), allocator_(allocator), device_(device), pacer_(pacer), tables_(tables) {}
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  [[nodiscard]] cudaStream_t stream() const { return stream_; }
  [[nodiscard]] cudaStream_t table_stream() const {
    return tables_ != nullptr ? tables_->stream() : stream_;
  }
  [[nodiscard]] TableStore* tables() const { return tables_; }
  [[nodiscard]] Allocator& allocator() const { return allocator_; }
  [[nodiscard]] const DeviceAttributes& device() const { return device_; }
  [[nodiscard]] Pacer& pacer() const { return *pacer_; }

  // Both are aligned to kAlignment.
  std::byte* Allocate(std::size_t bytes);
  // Memory that one pass uses between its own launches. All passes share it.
  std::byte* Temporary(std::size_t bytes);

  // A copy on the device. `values` may go when this returns.
  template <class T>
  T* Upload(const std::vector<T>& values) {
    return reinterpret_cast<T*>(UploadBytes(std::as_bytes(std::span(values))));
  }

  // For an object that has no stream-ordered way to end. With one, the workspace's own end does
  // wait for the stream.
  void AfterWork(std::function<void()> cleanup) { cleanups_.push_back(std::move(cleanup)); }

 private:
  std::byte* UploadBytes(std::span<const std::byte> bytes);

  cudaStream_t stream_;
  Allocator& allocator_;
  DeviceAttributes device_;
  Pacer* pacer_;
  TableStore* tables_;
  std::vector<std::span<std::byte>> allocations_;
  std::span<std::byte> temporary_;
  std::vector<std::function<void()>> cleanups_;
};

}  // namespace sluice::cuda
