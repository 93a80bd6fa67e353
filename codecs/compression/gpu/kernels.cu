#include "codecs/compression/gpu/deflate_blocks.h"
#include "codecs/compression/gpu/inflate.h"
#include "codecs/compression/gpu/lzw.h"
#include "codecs/gpu/launch.cuh"

namespace sluice::codecs {

SLUICE_KERNEL(InflateJob);
SLUICE_KERNEL(LzwJob);
SLUICE_KERNEL(ChainJob);
SLUICE_KERNEL(MatchJob);
SLUICE_KERNEL(CodeJob);
SLUICE_KERNEL(JoinJob);

}  // namespace sluice::codecs
