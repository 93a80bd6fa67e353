#pragma once

#include <memory>
#include <vector>

#include "common/filters/chain.h"

namespace sluice::codecs {

// For a caller without a server's limits: with its references decoded, and its profile checked.
// Throws kBadStep or kBadOption.
std::shared_ptr<const Chain> MakeChain(std::vector<Step> steps, Options options);

}  // namespace sluice::codecs
