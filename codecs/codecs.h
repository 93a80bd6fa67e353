#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "codecs/metadata.h"
#include "sluice/recipe.h"

// File bytes to pixels and metadata, and back. Every function is thread-safe, uses the calling
// thread alone, and throws Error.
namespace sluice::codecs {

// A picture, as Decode gives it.
struct PageInfo {
  Shape shape;
  ChannelLayout bands;
  int orientation = 1;  // As EXIF numbers it.
  std::optional<float> nodata;
};

struct FileInfo : PageInfo {
  Format format = Format::kJpeg;
  bool plain_jpeg = false;              // By its header, one that a GPU reads as libjpeg does.
  std::vector<PageInfo> further_pages;  // Of a TIFF stack.
};

struct Page {
  ImageView pixels;
  Metadata metadata;
};

struct Decoded {
  Metadata metadata;
  std::vector<std::string> warnings;
};

constexpr int kDefaultQuality = 90;

struct EncodeOptions {
  Format format = Format::kPng;
  std::optional<int> quality;
  Strip strip;
  Subsampling subsampling = Subsampling::k420;
  bool progressive = false;
  int png_level = 1;
  std::optional<TiffCompression> tiff_compression;
};

struct Encoded {
  std::vector<std::uint8_t> bytes;
  Shape shape;  // As stored: it differs where the picture was turned upright or lost its alpha.
  std::vector<std::string> warnings;
};

// The pictures in a TIFF, its smaller copies among them. Any other file has one.
std::size_t CountPages(std::span<const std::byte> file);

// Reads headers only. Throws kNotAnImage, kCorruptFile or kUnsupportedFile. Unless it is kept, CMYK
// is described and decoded as RGB.
FileInfo Probe(std::span<const std::byte> file, bool keep_cmyk = false);

// Fills `pixels`, which has the probed shape of the first page. Throws kCorruptFile rather than
// give part of a picture.
Decoded Decode(std::span<const std::byte> file, const FileInfo& info, ImageView pixels);

// The same for every page of a TIFF.
Warnings DecodeStack(std::span<const std::byte> file, const FileInfo& info, std::span<Page> pages);

bool HoldsCmyk(Format format);
// Throws kFormatCannotHold.
void CheckFormatHoldsPages(Format format, std::size_t pages);
// Throws kFormatCannotHold where no image at all can be stored as `type` in `format`.
void CheckFormatHolds(Format format, SampleType type);

// The samples in which `format` stores an image of this shape: `asked` if given, else the shape's
// own, or u8 for u16 where the format has no more. Throws kFormatCannotHold. kRaw holds everything.
SampleType StoredType(Format format, const Shape& shape, std::optional<SampleType> asked,
                      std::optional<ChannelLayout> bands = {});

// About the most that Decode or Encode allocates for pixels of this shape, the result included.
std::size_t CodingBytes(Format format, const Shape& shape);

// `pixels` has the StoredType. May overwrite `pixels`.
Encoded Encode(ImageView pixels, const Metadata& metadata, const EncodeOptions& options);

// The same, as the pages of one TIFF.
Encoded EncodeStack(std::vector<Page> pages, const EncodeOptions& options);

// As Encode, with another encoder: `compress` gives a JFIF file of the pixels as they lie, which
// are u8 without alpha. Nothing where the picture would have to be turned.
std::optional<Encoded> EncodeJpegWith(const Shape& shape, const Metadata& metadata,
                                      const Strip& strip,
                                      const std::function<std::vector<std::uint8_t>()>& compress);

}  // namespace sluice::codecs
