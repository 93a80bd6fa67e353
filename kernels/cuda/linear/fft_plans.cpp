#include "kernels/cuda/linear/fft_plans.h"

#include <algorithm>
#include <array>
#include <format>

#include "common/base/shared_library.h"
#include "sluice/status.h"

namespace sluice::cuda {
namespace {

struct CufftFunctions : SharedLibrary {
  CufftFunctions()
      : SharedLibrary(std::format("libcufft.so.{}", CUFFT_VER_MAJOR), Reason::kDeviceFault) {}

  SLUICE_IMPORT(cufftCreate);
  SLUICE_IMPORT(cufftDestroy);
  SLUICE_IMPORT(cufftExecC2C);
  SLUICE_IMPORT(cufftMakePlanMany);
  SLUICE_IMPORT(cufftSetAutoAllocation);
  SLUICE_IMPORT(cufftSetStream);
  SLUICE_IMPORT(cufftSetWorkArea);
};

const CufftFunctions& Cufft() {
  static const CufftFunctions functions;
  return functions;
}

void CheckFft(cufftResult result, const char* doing) {
  if (result == CUFFT_SUCCESS) return;
  throw Error(result == CUFFT_ALLOC_FAILED ? Reason::kOutOfMemory : Reason::kDeviceFault,
              std::format("{}: cuFFT error {}", doing, static_cast<int>(result)));
}

}  // namespace

Status LoadCufft() {
  static const Status status = [] {
    try {
      Cufft();
      return Status{};
    } catch (const Error& error) {
      return error.status();
    }
  }();
  return status;
}

FftPlan::FftPlan(Extent size, int count) : size_(size), count_(count) {
  cufftHandle handle = 0;
  CheckFft(Cufft().cufftCreate(&handle), "planning a transform");
  handle_ = handle;
  owner_ = {nullptr, [handle](void* /*nothing*/) { Cufft().cufftDestroy(handle); }};
  // Work areas come from the workspace, so that cached plans hold next to no memory.
  CheckFft(Cufft().cufftSetAutoAllocation(handle, 0), "planning a transform");
  std::array sides{size.height, size.width};
  CheckFft(Cufft().cufftMakePlanMany(handle, 2, sides.data(), nullptr, 1, 0, nullptr, 1, 0,
                                     CUFFT_C2C, count, &work_bytes_),
           "planning a transform");
}

bool FftPlan::Is(Extent size, int count) const {
  return size.width == size_.width && size.height == size_.height && count == count_ &&
         CurrentDevice() == device_;
}

void FftPlan::Run(float2* data, int direction, std::byte* work, cudaStream_t stream) const {
  CheckFft(Cufft().cufftSetStream(handle_, stream), "running a transform");
  CheckFft(Cufft().cufftSetWorkArea(handle_, work), "running a transform");
  CheckFft(Cufft().cufftExecC2C(handle_, data, data, direction), "running a transform");
}

FftPlans& FftPlans::OfThisThread() {
  thread_local FftPlans plans;
  return plans;
}

FftPlan FftPlans::Get(Extent size, int count) {
  const auto found =
      std::ranges::find_if(plans_, [&](const FftPlan& plan) { return plan.Is(size, count); });
  if (found != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, found);
  } else {
    plans_.emplace_front(size, count);
    ++made_;
    if (plans_.size() > kCapacity) plans_.pop_back();
  }
  return plans_.front();
}

}  // namespace sluice::cuda
