#pragma once

#include <string>
#include <string_view>

#include "common/blocks/measurement.h"

namespace sluice::python {

// A tally as it travels between processes: without its counts of zero, which most are.
std::string PackedTally(const Tally& tally);
// Throws kBadRequest for any other bytes.
Tally UnpackedTally(std::string_view packed);

}  // namespace sluice::python
