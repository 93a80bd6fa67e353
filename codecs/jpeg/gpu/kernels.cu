#include "codecs/gpu/launch.cuh"
#include "codecs/jpeg/gpu/entropy_decoding.h"
#include "codecs/jpeg/gpu/entropy_encoding.h"
#include "codecs/jpeg/gpu/forward.h"
#include "codecs/jpeg/gpu/inverse.h"

namespace sluice::codecs {

SLUICE_KERNEL(jpeg::DecodeScanJob);
SLUICE_KERNEL(jpeg::InverseDctJob);
SLUICE_KERNEL(jpeg::ColourJob);
SLUICE_KERNEL(jpeg::ForwardJob);
SLUICE_KERNEL(jpeg::EncodeScanJob);

}  // namespace sluice::codecs
