#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "kernels/work.h"
#include "native/array_plans.h"
#include "sluice/array.h"

// The kernels take images with interleaved channels. This finds such images in an array of any
// strides, and says what must be copied where there are none.
namespace sluice::native {

struct ArrayCopy {
  ConstArrayView from;
  ArrayView to;
};

// The caller does these in order.
struct Arrangement {
  std::vector<ArrayCopy> before;
  std::vector<std::vector<Work>> batches;
  std::vector<ArrayCopy> after;
};

// Memory in the arrays' space, which lasts until the work is done. On a GPU it is aligned to 512
// bytes.
using AllocateBytes = std::function<std::byte*(std::size_t)>;

// Throws kBadRequest unless each array is sound, and `output` is what the plans make of `input`.
void CheckArrays(const ArrayPlans& plans, const ConstArrayView& input, const ArrayView& output);

// For arrays that have passed that check, and are not empty. It borrows the plans.
Arrangement Arrange(const ArrayPlans& plans, const ConstArrayView& input, const ArrayView& output,
                    const AllocateBytes& allocate);

// Where kernels are to write what belongs in `output`: there, or in memory that it adds a copy
// from.
ArrayView PlaceOutput(const ArrayView& output, const AllocateBytes& allocate,
                      std::vector<ArrayCopy>& after, bool volume = false);

// One image of an array that kernels can take.
ImageView ImageOf(const ArrayView& array, int index);

// Whether each of its rows is one run of bytes, as an interleaved image has them.
bool HasPackedRows(const ConstArrayView& array);

}  // namespace sluice::native
