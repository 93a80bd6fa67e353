#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <thread>

#include "native/cuda/prepared_call.h"

namespace sluice::native {

// Runs one pipeline on device arrays. Choosing kernels and uploading their tables takes longer than
// launching them, and a framework's allocator gives a loop the same addresses again and again. So
// the latest calls are kept, and are launched as they are. Thread-safe.
class CallCache {
 public:
  // For arrays that CheckArrays has passed, on the current GPU.
  void Run(const std::shared_ptr<const ArrayPlans>& plans, const ConstArrayView& input,
           const ArrayView& output, cudaStream_t stream);

 private:
  struct Key {
    ConstArrayView input;
    ArrayView output;
    cudaStream_t stream = nullptr;
    unsigned long long stream_id = 0;  // A new stream may get an old one's handle.
    std::thread::id thread;            // cuFFT's plans are a thread's own.

    bool operator==(const Key&) const = default;
  };
  struct Entry {
    Key key;
    std::unique_ptr<PreparedCall> call;
  };

  std::mutex mutex_;
  std::list<Entry> entries_;  // The latest first.
};

}  // namespace sluice::native
