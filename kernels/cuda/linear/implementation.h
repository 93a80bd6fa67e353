#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "common/operations/correlation.h"
#include "kernels/cuda/linear/costs.h"

// The rows of the tables by which a correlation's kernel is chosen.
namespace sluice::cuda {

using BytesOf = std::size_t(const PassBatch& batch);
inline std::size_t NoBytes(const PassBatch& /*batch*/) { return 0; }

// One kernel, or one fixed series of them.
struct Form {
  Prepare* (*find)(const PassBatch& batch);  // Null where it does not support the batch.
  // Picoseconds for a sample. Only the order of the estimates matters.
  cost::Estimate* cost = [](const PassBatch& /*batch*/, const Architecture& /*card*/) {
    return 0.0;
  };
  int least_sm = 75;
  BytesOf* temporary_bytes = NoBytes;
  BytesOf* table_bytes = NoBytes;  // Both as a Choice has them.
};

// For a form that supports every batch that its implementation does.
template <Prepare* kPrepare>
Prepare* Always(const PassBatch& /*batch*/) {
  return kPrepare;
}

// What a plan can name, and a report names.
struct Implementation {
  std::string_view name;
  // The cheapest that supports a batch runs it; of equals, the first. One always supports it.
  std::vector<const Form*> forms;
  // Why it cannot run a kernel, or nothing.
  std::string (*why_unsupported)(const Kernel& kernel);
  std::string_view other_name;
  bool study = false;  // It changes one thing in another, to measure what that is worth.
  bool exact =
      true;  // A sum's error is small beside that sum, not only beside the image's largest.
  bool needs_cufft = false;
  bool refuses_non_finite = false;  // It fails an image that it flags. It must see the whole image.
  bool allows_strips = true;
  int least_sm = 75;
  std::size_t alignment = kLeastAlignment;  // Of an image's first byte.
};

std::string WhyTooManyTaps(const Kernel& kernel);

}  // namespace sluice::cuda
