#pragma once

#include "server/pipeline/task.h"

// A file's colour profile is known only once it is decoded. Until then a plan takes it for sRGB.
namespace sluice::server {

// Throws kBadOption where colours cannot be converted to the options' profile.
void CheckProfile(const Options& options);

// Gives each decoded plane the plan for its own profile, and the metadata the result's profile.
// Throws Error.
void ApplyProfiles(ImageTask& task);

}  // namespace sluice::server
