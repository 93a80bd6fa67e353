#include "common/formats/signature.h"

#include <algorithm>
#include <cctype>
#include <string_view>

#include "common/base/text.h"

namespace sluice {
namespace {

using std::string_view_literals::operator""sv;

// "BM" alone also begins ordinary text, so the size of the header that follows must be a small one.
bool IsBmp(std::string_view start) {
  return start.starts_with("BM") && start.size() >= 18 && start.substr(15, 3) == "\0\0\0"sv;
}

// "P1" to "P6" or PFM's "Pf" and "PF", white space, and then the width or a comment.
bool IsPnm(std::string_view start) {
  if (start.size() < 4 || start[0] != 'P' || "123456fF"sv.find(start[1]) == std::string_view::npos)
    return false;
  const std::string_view rest = Trim(start.substr(2));
  return std::isspace(static_cast<unsigned char>(start[2])) != 0 && !rest.empty() &&
         (rest[0] == '#' || std::isdigit(static_cast<unsigned char>(rest[0])) != 0);
}

}  // namespace

std::optional<Format> FormatOfContent(std::span<const std::byte> start) {
  const std::string_view bytes(reinterpret_cast<const char*>(start.data()),
                               std::min(start.size(), kSignatureBytes));
  if (bytes.starts_with("\xff\xd8\xff")) return Format::kJpeg;
  if (bytes.starts_with("\x89PNG\r\n\x1a\n")) return Format::kPng;
  for (const std::string_view tiff : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (bytes.starts_with(tiff)) return Format::kTiff;
  }
  if (bytes.starts_with("RIFF") && bytes.size() >= 12 && bytes.substr(8, 4) == "WEBP") {
    return Format::kWebp;
  }
  if (bytes.starts_with("SIMPLE  = ")) return Format::kFits;
  if (bytes.starts_with("\x93NUMPY")) return Format::kNpy;
  if (IsBmp(bytes)) return Format::kBmp;
  if (IsPnm(bytes)) return Format::kPnm;
  return std::nullopt;
}

}  // namespace sluice
