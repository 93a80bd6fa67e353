#pragma once

#include <cstddef>
#include <string_view>

// What follows the last block of a JPEG's picture. A decoder makes blocks of any bytes, so a file
// that was cut short and then filled with other data gives no error. Only its end shows it.
namespace sluice::codecs {

struct PictureEnd {
  // A marker or the file's end follows the last block, as an encoder leaves it.
  bool tidy = false;
  // The end marker is the next one, but for whole segments.
  bool closed = false;
  // The last blocks were made of zeros, of text or of another file.
  bool in_filler = false;
  // The rest of the file, without that marker where it comes at once.
  std::string_view trailer;
};

// `file` begins at the first scan, and `read` is how far libjpeg has read in it for the last block.
// That is up to eight bytes more than it needed, but is not past a marker.
PictureEnd FindPictureEnd(std::string_view file, std::size_t read);

}  // namespace sluice::codecs
