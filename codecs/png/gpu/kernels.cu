#include "codecs/png/gpu/rows.h"
#include "codecs/gpu/launch.cuh"

namespace sluice::codecs {

SLUICE_KERNEL(png::FilterJob);
SLUICE_KERNEL(png::UnfilterJob);

}  // namespace sluice::codecs
