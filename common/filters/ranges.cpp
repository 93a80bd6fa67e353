#include "common/filters/ranges.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "common/base/fields.h"
#include "sluice/status.h"

namespace sluice {

Ranges::Ranges(const ImageKind& kind)
    : white_(kind.maximum != 0 ? static_cast<float>(kind.maximum) : MaskValue(kind.type)),
      opaque_(kind.layout && kind.layout->mask ? MaskValue(kind.type) : white_),
      waiting_gain_(kind.RangeGain()) {}

float Ranges::white() const {
  if (others_.empty() && !IsNaN(white_)) return white_;
  throw Error(Reason::kBadStep,
              "the channels have different ranges by now, as contrast or normalize applied to only "
              "some; apply it to all, or give the later steps a channel= too",
              fields::kSteps);
}

void Ranges::ApplyGain() {
  gain_ *= waiting_gain_;
  const auto scale = [gain = std::exchange(waiting_gain_, 1)](float& top) {
    top = static_cast<float>(top * gain);
  };
  scale(white_);
  scale(opaque_);
  std::ranges::for_each(std::views::values(others_), scale);
}

void Ranges::SetWhite(float white) {
  white_ = white;
  others_.clear();
  waiting_gain_ = 1;
}

void Ranges::SetOpaque(float opaque) {
  opaque_ = opaque;
  has_set_opaque_ = true;
}

Ranges Ranges::Of(int channel, int alpha) const {
  Ranges own = *this;
  if (others_.contains(channel)) own.white_ = others_.at(channel);
  if (channel == alpha) own.white_ = opaque_;
  own.others_.clear();
  return own;
}

void Ranges::Splice(const Ranges& own, int channel, int channels) {
  if (channel >= channels) {
    if (own.white_ != opaque_) SetOpaque(own.white_);
    return;
  }
  others_[channel] = own.white_;
  const auto all = std::views::values(others_);
  if (std::ranges::count(all, own.white_) == channels) white_ = own.white_;
  std::erase_if(others_, [&](const auto& other) {
    return other.second == white_ || (IsNaN(other.second) && IsNaN(white_));
  });
}

void Ranges::ForgetChannels() {
  if (!others_.empty()) white_ = kNaN;
  others_.clear();
}

}  // namespace sluice
