#pragma once

#include <memory>
#include <span>
#include <vector>

#include "kernels/cuda/batch.h"
#include "kernels/cuda/pacer.h"
#include "native/arrangement.h"
#include "native/cuda/gathered_tables.h"
#include "native/cuda/gpu.h"

namespace sluice::native {

void CopyOnDevice(const ArrayCopy& copy, cudaStream_t stream);

// The launches that filter one device array into another, in one stream. Its tables stay on the
// GPU, but it holds the memory between passes only from when it is made, or TakeScratch, until
// Queue. It may end while its work is queued. For one thread at a time.
class PreparedCall {
 public:
  // Its tables go up in the GPU's stream of uploads, after which `uploaded` comes.
  PreparedCall(std::shared_ptr<const ArrayPlans> plans, const ConstArrayView& input,
               const ArrayView& output, cudaStream_t stream, Gpu& gpu);
  PreparedCall(const PreparedCall&) = delete;
  PreparedCall& operator=(const PreparedCall&) = delete;
  ~PreparedCall();

  // Until RecordUse.
  [[nodiscard]] const cuda::Event& uploaded() const { return last_use_; }

  // False, with none held, where the pool no longer gives the addresses that the launches have.
  [[nodiscard]] bool TakeScratch() { return scratch_.TakeAgain(); }
  void Queue();
  // Keeps the tables until the stream has done what is queued so far.
  void RecordUse() { last_use_.Record(stream_); }

 private:
  // Remembers what it gave, so that it can ask the pool for the same again.
  class Scratch final : public cuda::Allocator {
   public:
    Scratch(cuda::Allocator& pool, cudaStream_t stream) : pool_(pool), stream_(stream) {}
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch() override { GiveBack(); }

    void* Allocate(std::size_t bytes, cudaStream_t stream) override;
    void Free(void* /*memory*/, std::size_t /*bytes*/, cudaStream_t /*stream*/) noexcept override {}
    bool TakeAgain();
    void GiveBack() noexcept;

   private:
    cuda::Allocator& pool_;
    cudaStream_t stream_;
    std::vector<std::span<std::byte>> blocks_;
    std::size_t held_ = 0;  // The first that many.
  };

  class TableMemory final : public cuda::Allocator {
   public:
    explicit TableMemory(Gpu& gpu) : gpu_(gpu) {}

    void* Allocate(std::size_t bytes, cudaStream_t stream) override {
      return gpu_.table_pool().Allocate(bytes, stream);
    }
    void Free(void* memory, std::size_t bytes, cudaStream_t /*stream*/) noexcept override {
      gpu_.table_pool().Free(memory, bytes, gpu_.frees());
    }

   private:
    Gpu& gpu_;
  };

  std::shared_ptr<const ArrayPlans> plans_;  // Kernels read the tables that plans keep on the GPU.
  cudaStream_t stream_;
  Gpu& gpu_;
  cuda::Event last_use_{false};
  TableMemory table_memory_;
  std::unique_ptr<GatheredTables> tables_;
  Scratch scratch_;
  const Work never_cancelled_;
  cuda::Pacer pacer_;
  cuda::Workspace workspace_;
  std::vector<cuda::Launch> launches_;
};

}  // namespace sluice::native
