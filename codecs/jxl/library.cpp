#include "codecs/jxl/library.h"

#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "codecs/codec.h"

namespace sluice::codecs {

const JxlLibrary& Jxl() {
  static const JxlLibrary library;
  return library;
}

JxlPixelFormat JxlFormatOf(const Shape& shape) {
  const JxlDataType integer = shape.type == SampleType::kU8 ? JXL_TYPE_UINT8 : JXL_TYPE_UINT16;
  const JxlDataType real = shape.type == SampleType::kF16 ? JXL_TYPE_FLOAT16 : JXL_TYPE_FLOAT;
  return {static_cast<std::uint32_t>(shape.channels), IsFloat(shape.type) ? real : integer,
          JXL_NATIVE_ENDIAN, 0};
}

// libjxl keeps buffers for each numbered thread, so each part here is one such thread.
JxlParallelRetCode JxlRunner::Run(void* self, void* work, JxlParallelRunInit start,
                                  JxlParallelRunFunction run, std::uint32_t first,
                                  std::uint32_t end) {
  constexpr std::uint32_t kMostThreads = 8;
  JxlRunner& runner = *static_cast<JxlRunner*>(self);
  const Control& control = runner.control_;
  const std::uint32_t threads =
      control.parallel_for ? std::clamp(end - first, 1U, kMostThreads) : 1;
  if (const JxlParallelRetCode code = start(work, threads); code != 0) return code;
  std::atomic<std::uint64_t> next = first;
  try {
    ForEachPart(control, threads, [&, caller = std::this_thread::get_id()](std::size_t thread) {
      for (std::uint64_t item = 0; (item = next++) < end;) {
        run(work, item, thread);
        if (std::this_thread::get_id() == caller && control.cancelled && control.cancelled())
          next = end;
      }
    });
    ThrowIfCancelled(control);
  } catch (const std::exception&) {
    runner.failure_ = std::current_exception();
    return JXL_PARALLEL_RET_RUNNER_ERROR;
  }
  return 0;
}

JxlAllowance::JxlAllowance(std::size_t bytes) : JxlMemoryManager{this}, limit_(bytes) {
  alloc = [](void* self, std::size_t size) -> void* {
    JxlAllowance& allowance = *static_cast<JxlAllowance*>(self);
    if (size > allowance.limit_ || allowance.held_ + size > allowance.limit_) {
      allowance.exceeded_ = true;
      return nullptr;
    }
    void* memory = std::malloc(size);
    allowance.held_ += malloc_usable_size(memory);
    return memory;
  };
  free = [](void* self, void* memory) {
    static_cast<JxlAllowance*>(self)->held_ -= malloc_usable_size(memory);
    std::free(memory);
  };
}

}  // namespace sluice::codecs
