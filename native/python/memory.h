#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "sluice/image.h"

namespace sluice::python {

// An array of Sluice's own, without padding.
struct Memory {
  std::shared_ptr<void> data;
  std::vector<std::size_t> shape;
  SampleType type = SampleType::kU8;
  std::optional<int> device;  // Unset: the host.
};

}  // namespace sluice::python
