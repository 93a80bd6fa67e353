#pragma once

#include <optional>

#include "codecs/codecs.h"

// A plan knows the no-data value only as a float, which is not enough for i32, u32 or f64 samples.
namespace sluice::codecs {

// Metadata::exact_nodata, if `nodata` stands for that.
std::optional<double> ExactNodata(const Metadata& metadata, std::optional<float> nodata);

// Gives the Metadata::exact_nodata of a result, and makes its missing samples that number.
std::optional<double> SettleNodata(const ResultPage& page);

}  // namespace sluice::codecs
