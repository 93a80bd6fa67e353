#pragma once

#include "codecs/device_codec.h"

namespace sluice::codecs {

const DeviceCodec& PngDeviceCodec();

}  // namespace sluice::codecs
