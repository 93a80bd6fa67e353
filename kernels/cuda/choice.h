#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include "kernels/cuda/batch.h"
#include "kernels/cuda/target.h"

// What each file in kernels/cuda/operations gives for its operation, as point/forms.h does for
// every PixelOperation:
//
//   Choice Choose(const Kind&, const PassBatch&, const Target&);
//
// It makes no call to the GPU, and must also work before the batch's images have memory.
namespace sluice::cuda {

// How a pass is to run.
struct Choice {
  std::string_view name;  // For the report. Empty for a pass that only ends or joins others.
  std::function<Prepare> prepare;   // It may borrow the operation.
  std::size_t temporary_bytes = 0;  // What `prepare` will ask of Workspace::Temporary.
  std::size_t table_bytes = 0;      // At most, for one image, of its taps in forms of its own.
  const void* owner = nullptr;      // If set, those tables serve all the passes that name it.
};

}  // namespace sluice::cuda
