#include "codecs/tiff/description.h"

#include <tiff.h>

#include <algorithm>
#include <array>

#include "codecs/tiff/free_fields.h"
#include "common/base/text.h"

namespace sluice::codecs {
namespace {

constexpr std::string_view kAperioMark = "Aperio ";

// Words by which a description shows that it states sizes or a pixel's size.
constexpr auto kInstrumentMarks = std::to_array<std::string_view>({
    "|MPP = ",                            // Aperio and those that imitate it.
    "state.acq.",                         // ScanImage.
    "scanimage.SI",                       //
    "\"PixelSize_um\"",                   // Micro-Manager.
    "\"PixelSizeUm\"",                    //
    "<MetaData>",                         // MetaMorph.
    "<PerkinElmer-QPI-ImageDescription",  // Akoya.
    "</scn>",                             // Leica.
    "DPUfsImport",                        // Philips.
    "[Intensity Mapping]",                // FluoView.
    "SCIFIO=",                            // ImageJ2.
});

}  // namespace

bool IsImageJ(std::string_view text) { return text.starts_with("ImageJ="); }

bool IsOme(std::string_view text) {
  text = Trim(text);
  return text.ends_with("OME>") ||
         (text.ends_with("-->") && text.find("OME>") != std::string::npos);
}

bool IsShaped(std::string_view text) {
  return text.starts_with("shape=(") ||
         (text.starts_with('{') && text.find("\"shape\":") != std::string_view::npos);
}

bool HasInstrumentDescription(const Directory& page) {
  const std::string text = TextIn(page, TIFFTAG_IMAGEDESCRIPTION);
  const auto has = [&](std::string_view mark) { return text.find(mark) != std::string::npos; };
  const auto states = [&](std::uint16_t side) {
    return MentionsNumber(text, static_cast<int>(std::min(NumberIn(page, side, 0), 2e9)));
  };
  const bool structured = text.starts_with('<') || text.starts_with('{') || has("=");
  return text.starts_with(kAperioMark) || std::ranges::any_of(kInstrumentMarks, has) ||
         (structured && states(TIFFTAG_IMAGEWIDTH) && states(TIFFTAG_IMAGELENGTH));
}

bool HasScanImageSettings(const Directory& page) {
  return TextIn(page, TIFFTAG_SOFTWARE).starts_with("SI.");
}

bool SoftwareNamesFormat(const Directory& page) {
  const std::string software = TextIn(page, TIFFTAG_SOFTWARE);
  return std::ranges::any_of(
      std::array{"PerkinElmer-QPI", "Philips DP", "MetaSeries", "IndicaLabs"},
      [&](const char* name) { return software.starts_with(name); });
}

// Aperio's is such as "Aperio Image Library\n4000x3000 (256x256) JPEG/RGB Q=30|AppMag = 20".
std::string WithoutStorage(std::string_view text) {
  const std::string_view header = text.substr(0, text.find('|'));
  const std::size_t tiles = header.find(" (", header.find('\n'));
  if (!text.starts_with(kAperioMark) || tiles == std::string_view::npos) return std::string(text);
  return std::string(header.substr(0, tiles)).append(text.substr(header.size()));
}

}  // namespace sluice::codecs
