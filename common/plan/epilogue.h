#pragma once

#include "common/base/host_device.h"

namespace sluice {

constexpr int kNoChannel = -1;

// What a pass does to each value before it stores it: value * gain + input * input_gain + offset.
// A zero input_gain leaves the input out, even if it is NaN. Every kernel ends through Apply.
struct Epilogue {
  float gain = 1;
  float input_gain = 0;
  float offset = 0;
  int kept_channel = kNoChannel;  // This channel is input * kept_gain instead.
  float kept_gain = 1;

  [[nodiscard]] constexpr bool reads_input() const {
    return input_gain != 0 || kept_channel != kNoChannel;
  }
  [[nodiscard]] constexpr bool reads_input(int channel) const {
    return input_gain != 0 || kept_channel == channel;
  }

  // For a channel that does not read the input.
  [[nodiscard]] SLUICE_HOST_DEVICE float Apply(float value) const { return value * gain + offset; }

  [[nodiscard]] SLUICE_HOST_DEVICE float Apply(float value, float input, int channel) const {
    if (channel == kept_channel) return input * kept_gain;
    return input_gain == 0 ? Apply(value) : input * input_gain + Apply(value);
  }

  bool operator==(const Epilogue&) const = default;
};

}  // namespace sluice
