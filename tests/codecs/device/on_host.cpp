#include "tests/codecs/device/support.h"

namespace sluice::codecs {

void OpenTestDevice(std::optional<TestDevice>& device) { device.emplace(); }

}  // namespace sluice::codecs
