#include "codecs/jpeg/picture_end.h"

#include <algorithm>

#include "codecs/jpeg/scan.h"
#include "codecs/metadata/trailer.h"
#include "codecs/support/file_view.h"

namespace sluice::codecs {
namespace {

// The place of the next marker's second byte, or the size of `bytes`. A restart marker is none.
std::size_t NextJpegMarker(std::string_view bytes) {
  for (std::size_t at = 1; at < bytes.size(); ++at) {
    const auto code = static_cast<unsigned char>(bytes[at]);
    const bool restart = code >= 0xD0 && code <= 0xD7;
    if (bytes[at - 1] == '\xFF' && code != 0 && code != 0xFF && !restart) return at;
  }
  return bytes.size();
}

// Whether the end marker is at `marker`, or follows the comments, application segments and line
// counts that begin there.
bool ClosesJpeg(std::string_view bytes, std::size_t marker) {
  while (marker < bytes.size() && bytes[marker - 1] == '\xFF') {
    const auto code = static_cast<unsigned char>(bytes[marker]);
    if (code == 0xD9) return true;
    if (code != 0xFE && code != 0xDC && code >> 4 != 0xE) return false;
    marker += 2 + AsNumber(bytes.substr(marker + 1, 2), std::endian::big);
  }
  return false;
}

bool IsFiller(std::string_view bytes) {
  const auto is_text = [](char byte) {
    return (byte >= ' ' && byte <= '~') || byte == '\n' || byte == '\r' || byte == '\t';
  };
  return bytes.find_first_not_of('\0') == std::string_view::npos ||
         std::ranges::all_of(bytes, is_text);
}

}  // namespace

PictureEnd FindPictureEnd(std::string_view file, std::size_t read) {
  constexpr std::size_t kLastBytes = 16;  // At least half of them went into blocks.
  const std::string_view rest = file.substr(read);
  const std::size_t marker = NextJpegMarker(rest);
  PictureEnd end{.closed = ClosesJpeg(rest, marker), .trailer = rest};
  // A byte of padding may be stored as two.
  end.tidy = marker < rest.size() ? marker <= 2 * kMaxScanPadding + 1 : rest.empty();
  end.in_filler =
      !end.tidy && read >= kLastBytes && IsFiller(file.substr(read - kLastBytes, kLastBytes));
  constexpr std::size_t kMostStrayBytes = 64;
  if (end.closed && marker <= kMostStrayBytes && rest[marker] == '\xD9') {
    end.trailer.remove_prefix(marker + 1);
  } else if (const std::size_t other = FindAppendedFile(file); !end.closed && other < read) {
    end.in_filler |= other + kLastBytes < read;
    end.trailer = file.substr(other);
  }
  return end;
}

}  // namespace sluice::codecs
