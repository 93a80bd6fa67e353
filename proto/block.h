#pragma once

#include <memory>

#include "sluice/v1/sluice.pb.h"

namespace sluice {
struct Block;
}

namespace sluice::wire {

v1::Block ToProto(const Block& block);
// Throws kBadRequest for one that contradicts itself.
std::shared_ptr<const Block> BlockFromRequest(const v1::Block& proto);

}  // namespace sluice::wire
