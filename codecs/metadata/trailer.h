#pragma once

#include <string>
#include <string_view>

#include "codecs/support/warnings.h"

// The warnings for the parts of a JPEG, PNG or WebP that Sluice does not read.
namespace sluice::codecs {

constexpr const char* kCredentialsWarning =
    "the Content Credentials were dropped: they sign the original file";
constexpr const char* kGainMapWarning =
    "the HDR gain map was dropped: only the main picture is read";

// For a segment or a chunk of an unknown kind.
std::string OwnDataWarning(const FormatInfo& format);

// Where the first video or archive begins, or npos.
std::size_t FindAppendedFile(std::string_view bytes);

// Warns of what a user would miss among the bytes that follow a file's picture, such as a motion
// photo's video. `xmp` is the file's own, which may announce them.
void WarnOfTrailer(std::string_view trailer, std::string_view xmp, Warnings& warnings);

}  // namespace sluice::codecs
