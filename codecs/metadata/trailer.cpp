#include "codecs/metadata/trailer.h"

#include <algorithm>
#include <format>

#include "codecs/metadata/exif.h"

namespace sluice::codecs {
namespace {

constexpr std::string_view kZipSignature = "PK\3\4";

// An MP4 file begins with the size of a short box, and that box's type.
std::size_t FindVideo(std::string_view bytes) {
  for (std::size_t at = 3; (at = bytes.find("ftyp", at + 1)) != std::string_view::npos;) {
    if (bytes.substr(at - 4, 3) == std::string(3, '\0')) return at - 4;
  }
  return std::string_view::npos;
}

}  // namespace

std::size_t FindAppendedFile(std::string_view bytes) {
  return std::min(FindVideo(bytes), bytes.find(kZipSignature));
}

std::string OwnDataWarning(const FormatInfo& format) {
  return std::format(
      "a camera's or a program's own data in the {} was dropped: it may not be true of the result",
      format.title);
}

void WarnOfTrailer(std::string_view trailer, std::string_view xmp, Warnings& warnings) {
  // Fewer bytes than these, padding aside, are a stray line or a signature.
  constexpr std::ptrdiff_t kLeastContentBytes = 12;
  const auto is_content = [](char byte) { return byte != '\0' && byte != '\xFF' && byte != ' '; };
  const auto holds = [](std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
  };
  bool named = false;
  const auto warn_if = [&](bool found, std::string_view what) {
    if (found)
      WarnOnce(warnings, std::format("{} was dropped: only the main picture is read", what));
    named |= found;
  };

  const std::size_t video = FindVideo(trailer);
  const std::string_view stills = trailer.substr(0, video);
  const bool picture = HoldsJpeg(stills) || holds(stills, "\x89PNG");
  const auto announced = [&](std::string_view name) {
    return picture && (holds(xmp, name) || holds(stills, name));
  };
  const bool gain_map =
      announced("hdr-gain-map") || announced("HDRGainMap") || announced("iso:ts:21496");
  const bool depth_map = announced("depthmap") || announced("DepthMap") || announced("depthData");
  warn_if(video != std::string_view::npos, "the motion photo's video");
  warn_if(gain_map, "the HDR gain map");
  warn_if(depth_map, "the depth map");
  warn_if(picture && !gain_map && !depth_map,
          "a further picture, such as a preview or a second view,");
  warn_if(trailer.starts_with(kZipSignature), "a ZIP archive after the picture");
  warn_if(!named && std::ranges::count_if(trailer, is_content) >= kLeastContentBytes,
          "a camera's or a program's own data after the picture");
}

}  // namespace sluice::codecs
