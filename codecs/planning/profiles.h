#pragma once

#include <memory>

#include "codecs/codecs.h"
#include "common/filters/chain.h"

// A file's colour profile is known only once it is decoded. Until then a plan takes it for sRGB.
namespace sluice::codecs {

// Throws kBadOption where colours cannot be converted to the options' profile.
void CheckProfile(const Options& options);

// Replaces a decoded page's plan with that for its own profile, and gives its metadata the
// result's profile. Throws Error.
void ApplyProfile(const Chain& chain, std::shared_ptr<const Plan>& plan, Metadata& metadata,
                  Warnings& warnings);

}  // namespace sluice::codecs
