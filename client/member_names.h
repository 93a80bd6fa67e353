#pragma once

#include "sluice/status.h"

namespace sluice::client {

// `status` with its suggestions in the library's own names, as in "use Options::output_type =
// SampleType::kU8". Every Status and Error that leaves the library goes through this.
Status WithMemberNames(Status status);

}  // namespace sluice::client
