#pragma once

#include <map>
#include <optional>
#include <tuple>

#include "codecs/support/warnings.h"
#include "common/plan/plan.h"

namespace sluice::codecs {

// Finds out whether an image's i32, u32 or f64 samples will lose digits as f32 or f16. It borrows
// the pixels, which are on the host, and may read them all.
class DigitCheck {
 public:
  struct Losses {
    bool digits = false;
    bool data = false;  // A sample comes so near to the no-data value that it counts as missing.
  };

  DigitCheck(const ConstImageView& image, std::optional<double> exact_nodata)
      : image_(image), exact_nodata_(exact_nodata) {}

  void Warn(const Plan& plan, Warnings& warnings);

 private:
  ConstImageView image_;
  std::optional<double> exact_nodata_;
  // An image's plans have one no-data value, so most can share one look at the samples.
  std::map<std::tuple<int, int, int, int, SampleType>, Losses> known_;
};

}  // namespace sluice::codecs
