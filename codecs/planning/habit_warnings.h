#pragma once

#include "codecs/support/warnings.h"
#include "common/filters/chain.h"

namespace sluice::codecs {

// Warns of each of the chain's habits that applies to this image, whose plan is given. Pixels that
// lie on a GPU are not looked at.
void WarnOfHabits(const Chain& chain, const Plan& plan, const ConstImageView& input,
                  Warnings& warnings);

}  // namespace sluice::codecs
