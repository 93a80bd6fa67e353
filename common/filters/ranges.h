#pragma once

#include <map>

#include "common/plan/plan.h"

namespace sluice {

// What white and opaque are in a plan's latest value. They begin as the input's. The change between
// u8 and u16 waits for the last step, unless one such as `contrast` sets a range of its own sooner.
class Ranges {
 public:
  explicit Ranges(const ImageKind& kind);

  // Throws kBadStep where the channels differ.
  [[nodiscard]] float white() const;
  [[nodiscard]] float opaque() const { return opaque_; }
  // Whether a step has chosen that.
  [[nodiscard]] bool has_set_opaque() const { return has_set_opaque_; }
  // What the input's numbers have been multiplied by, for the result's type.
  [[nodiscard]] double gain() const { return gain_; }
  [[nodiscard]] double waiting_gain() const { return waiting_gain_; }

  // After a step that multiplied all it wrote by the waiting gain.
  void ApplyGain();
  // After a step that wrote values of this range. No gain waits any more.
  void SetWhite(float white);
  void SetOpaque(float opaque);

  // Those of one channel, as an image of its own.
  [[nodiscard]] Ranges Of(int channel, int alpha) const;
  // Takes that channel's back, among so many that are not alpha.
  void Splice(const Ranges& own, int channel, int channels);
  // After the channels have changed their places.
  void ForgetChannels();

 private:
  float white_;                  // NaN where it is not known.
  std::map<int, float> others_;  // Of the channels that have another.
  float opaque_;
  bool has_set_opaque_ = false;
  double gain_ = 1;
  double waiting_gain_;
};

}  // namespace sluice
