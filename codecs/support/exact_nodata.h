#pragma once

#include <optional>

#include "codecs/codecs.h"
#include "common/formats/typed_samples.h"

// A plan knows the no-data value only as a float, which is not enough for i32, u32 or f64 samples.
namespace sluice::codecs {

// The float that a plan computes with in place of such a sample.
inline float ComputedAs(double sample) {
  return static_cast<float>(NearestSample(SampleType::kF32, sample));
}

// The file's own no-data value in all its digits, if `nodata` stands for that one.
std::optional<double> ExactNodata(const Metadata& metadata, std::optional<float> nodata);

// Gives the Metadata::exact_nodata of a result, and makes its missing samples that number.
std::optional<double> SettleNodata(const ResultPage& page);

}  // namespace sluice::codecs
