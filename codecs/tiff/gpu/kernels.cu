#include "codecs/gpu/launch.cuh"
#include "codecs/tiff/gpu/blocks.h"

namespace sluice::codecs {

SLUICE_KERNEL(tiff::GatherJob);
SLUICE_KERNEL(tiff::ScatterJob);

}  // namespace sluice::codecs
