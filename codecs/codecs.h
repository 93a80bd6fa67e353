#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sluice/image.h"

// File bytes to pixels and metadata, and back. Every function is thread-safe, uses the calling
// thread alone, and throws Error.
namespace sluice::codecs {

// Filters treat all colours alike, so between two files the pixels stay in the codecs' own order.
enum class ChannelOrder { kRgb, kBgr };

struct FileInfo {
  Format format = Format::kJpeg;
  Shape shape;  // Of the decoded pixels.
  bool has_alpha = false;
  bool plain_jpeg = false;  // By its header, one that a GPU reads as libjpeg does.
};

// What travels from a file to its result, besides the pixels.
struct Metadata {
  std::vector<std::uint8_t> exif;
  std::vector<std::uint8_t> icc;
  std::vector<std::uint8_t> xmp;
  int orientation = 1;  // As EXIF numbers it.
  bool lossless_webp = false;

  [[nodiscard]] std::size_t bytes() const { return exif.size() + icc.size() + xmp.size(); }
};

struct Decoded {
  Metadata metadata;
  std::vector<std::string> warnings;
};

constexpr int kDefaultQuality = 90;

struct EncodeOptions {
  Format format = Format::kPng;
  std::optional<int> quality;
  ChannelOrder order = ChannelOrder::kRgb;
};

struct Encoded {
  std::vector<std::uint8_t> bytes;
  Shape shape;  // As stored: it differs where the picture was turned upright or lost its alpha.
  std::vector<std::string> warnings;
};

// Call once, before any thread uses the others.
void Initialize();

// The pictures in a TIFF, its smaller copies among them. Any other file has one.
std::size_t CountPages(std::span<const std::byte> file);

// Reads headers only. Throws kNotAnImage, kCorruptFile or kUnsupportedFile.
FileInfo Probe(std::span<const std::byte> file);

// Fills `pixels`, which has the probed shape. Throws kCorruptFile rather than give part of a
// picture.
Decoded Decode(std::span<const std::byte> file, const FileInfo& info, ChannelOrder order,
               ImageView pixels);

// Throws kFormatCannotHold where no image at all can be stored as `type` in `format`.
void CheckFormatHolds(Format format, SampleType type);

// The samples in which `format` stores an image of this shape: `asked` if given, else the shape's
// own, or u8 for u16 where the format has no more. Throws kFormatCannotHold. kRaw holds everything.
SampleType StoredType(Format format, const Shape& shape, std::optional<SampleType> asked);

// About the most that Decode or Encode allocates for pixels of this shape, the result included.
std::size_t CodingBytes(Format format, const Shape& shape);

// `pixels` has the StoredType; of two or four channels the last is alpha. May overwrite `pixels`.
Encoded Encode(ImageView pixels, const Metadata& metadata, const EncodeOptions& options);

// As Encode, with another encoder: `compress` gives a JFIF file of the pixels as they lie, which
// are u8 without alpha. Nothing where the picture would have to be turned.
std::optional<Encoded> EncodeJpegWith(const Shape& shape, const Metadata& metadata,
                                      const std::function<std::vector<std::uint8_t>()>& compress);

}  // namespace sluice::codecs
