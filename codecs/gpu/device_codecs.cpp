// The list of device codecs.

#include "codecs/device_codec.h"
#include "codecs/jpeg/device_jpeg.h"

namespace sluice::codecs {

std::vector<std::unique_ptr<DeviceCodec>> MakeDeviceCodecs(int device) {
  std::vector<std::unique_ptr<DeviceCodec>> codecs;
  codecs.push_back(MakeJpegDeviceCodec(MakeNvjpeg({.device = device})));
  return codecs;
}

}  // namespace sluice::codecs
