#pragma once

#include "codecs/codecs.h"

// Formats differ in what their numbers mean: whether colour is multiplied by alpha, and which
// number is white. An array says nothing of that, so its numbers stay.
namespace sluice::codecs {

// Whether ConvertAlpha would change the page's pixels.
bool HasOtherAlpha(const ResultPage& page, const FormatInfo& format);
void ConvertAlpha(const ResultPage& page, const FormatInfo& format, Warnings& warnings);

// Warns where viewers of `format` will take the page's numbers for other levels than the input's.
void WarnOfOtherLevels(const ResultPage& page, const FormatInfo& format, Warnings& warnings);

}  // namespace sluice::codecs
