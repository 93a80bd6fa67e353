#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sluice/image.h"
#include "sluice/status.h"

// The errors with which every reader refuses a file, so that they all read alike.
namespace sluice::codecs {

// "JPEG", as prose spells it.
std::string Title(Format format);

// `cause` may quote the file.
Error Corrupt(Format format, std::string_view cause);
Error CutShort(Format format);
Error Unsupported(Format format, std::string_view feature);
Error TooLarge(Format format, std::int64_t width, std::int64_t height);

// A warning.
std::string NotWritten(std::string_view what, Format format);

// Throws kCorruptFile for an empty picture, and kTooLarge for one that Shape cannot describe.
Shape CheckedShape(Format format, std::int64_t width, std::int64_t height, std::int64_t channels,
                   SampleType type);

}  // namespace sluice::codecs
