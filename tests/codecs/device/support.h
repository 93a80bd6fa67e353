#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tests/codecs/device/test_device.h"
#include "tests/codecs/support.h"

namespace sluice::codecs {

// The program defines it, in on_host.cpp or on_gpu.cpp. It may skip the test instead.
void OpenTestDevice(std::optional<TestDevice>& device);

class DeviceTest : public testing::Test {
 protected:
  void SetUp() override { OpenTestDevice(device_); }

  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a test without it is skipped
  TestDevice& device() { return *device_; }

  // As one batch, all of which the device must take.
  void ExpectDecodedAsByCpu(const std::vector<std::string>& files);
  std::vector<std::string> EncodeAll(const std::vector<HostPages>& images,
                                     const EncodeOptions& options, std::size_t room_bytes = 0);

 private:
  std::optional<TestDevice> device_;
};

testing::AssertionResult AreAlike(const HostPages& one, const HostPages& other);

}  // namespace sluice::codecs
