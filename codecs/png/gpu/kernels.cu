#include "codecs/gpu/launch.cuh"
#include "codecs/png/gpu/rows.h"

namespace sluice::codecs {

SLUICE_KERNEL(png::FilterJob);
SLUICE_KERNEL(png::UnfilterJob);

}  // namespace sluice::codecs
