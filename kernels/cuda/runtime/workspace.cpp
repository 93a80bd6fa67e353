#include "kernels/cuda/runtime/workspace.h"

#include <memory>

namespace sluice::cuda {

Workspace::~Workspace() {
  for (const std::span<std::byte> block : allocations_) {
    if (!block.empty()) allocator_.Free(block.data(), block.size(), stream_);
  }
  if (!cleanups_.empty()) cudaStreamSynchronize(stream_);
  for (const auto& cleanup : cleanups_) cleanup();
}

std::byte* Workspace::Allocate(std::size_t bytes) {
  std::size_t padded = bytes + kAlignment;  // An allocator need not promise that alignment.
  std::span<std::byte>& block = allocations_.emplace_back();
  void* memory = allocator_.Allocate(padded, stream_);
  block = {static_cast<std::byte*>(memory), padded};
  return static_cast<std::byte*>(std::align(kAlignment, bytes, memory, padded));
}

std::byte* Workspace::Temporary(std::size_t bytes) {
  if (bytes > temporary_.size()) temporary_ = {Allocate(bytes), bytes};
  return temporary_.data();
}

std::byte* Workspace::UploadBytes(std::span<const std::byte> bytes) {
  if (tables_ != nullptr) return tables_->Add(bytes);
  std::byte* copy = Allocate(bytes.size());
  Check(cudaMemcpyAsync(copy, bytes.data(), bytes.size(), cudaMemcpyHostToDevice, stream_),
        "uploading a table");
  return copy;
}

}  // namespace sluice::cuda
