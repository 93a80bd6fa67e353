#pragma once

#include <memory>

#include "common/base/cores.h"
#include "kernels/backend.h"

namespace sluice {

// Its lanes take turns on `cores`.
std::unique_ptr<Backend> MakeCpuBackend(std::shared_ptr<Cores> cores);

}  // namespace sluice
