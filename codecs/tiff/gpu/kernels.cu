#include "codecs/tiff/gpu/blocks.h"
#include "codecs/gpu/launch.cuh"

namespace sluice::codecs {

SLUICE_KERNEL(tiff::GatherJob);
SLUICE_KERNEL(tiff::ScatterJob);

}  // namespace sluice::codecs
