#pragma once

#include <string_view>

#include "sluice/image.h"

namespace sluice::codecs {

constexpr std::string_view kPnmSpace = " \t\r\n\v\f";

// What precedes the samples of a PBM, PGM, PPM, PAM or PFM.
struct PnmHeader {
  Shape shape;
  bool text = false;
  bool bitmap = false;  // A sample is one bit, and 1 is black.
  int maximum = 1;
  double scale = 0;  // Of a PFM: negative for little-endian.
  bool has_comments = false;
  std::string_view rest;  // The file from its first sample.

  // Of the samples. In text, that is the least that they can take.
  [[nodiscard]] std::size_t sample_bytes() const;
};

// `file` has the format's signature. Throws where it is too short for its samples.
PnmHeader ReadPnmHeader(std::string_view file);

// Takes a comment off `text`, with the end of its line. Returns false where `text` starts with
// none.
bool SkipPnmComment(std::string_view& text);

}  // namespace sluice::codecs
