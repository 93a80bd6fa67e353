#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/formats/format_info.h"
#include "sluice/status.h"

// The errors with which every reader refuses a file, so that they all read alike.
namespace sluice::codecs {

// `cause` may quote the file, as it is made printable.
Error Corrupt(const FormatInfo& format, std::string_view cause);
Error CutShort(const FormatInfo& format);
Error Unsupported(const FormatInfo& format, std::string_view feature);
Error TooLarge(const FormatInfo& format, std::int64_t width, std::int64_t height);

// Throws kCorruptFile for an empty picture, and kTooLarge for one that Shape cannot describe.
Shape CheckedShape(const FormatInfo& format, std::int64_t width, std::int64_t height,
                   std::int64_t channels, SampleType type);

}  // namespace sluice::codecs
