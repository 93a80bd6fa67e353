#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "codecs/metadata/metadata.h"
#include "common/formats/capabilities.h"
#include "common/formats/format_info.h"
#include "common/plan/geometry.h"
#include "common/plan/image_change.h"
#include "sluice/recipe.h"

// File bytes to pixels and metadata, and back. A file has one or more pages, and colour is in RGB
// or CMYK order. Every function is thread-safe, starts no thread, and throws Error.
namespace sluice::codecs {

// What a caller lends to a codec. Any of it may be empty.
struct Control {
  // Says whether the result is no longer wanted. It is asked on the caller's thread, between pages,
  // and by some codecs for every row or strip, so it must be cheap. Once it says so, the work ends
  // with kUnavailable.
  std::function<bool()> cancelled;
  // Calls `body` for each of 0 to count - 1, on the caller's thread and on any that are idle.
  std::function<void(std::size_t count, const std::function<void(std::size_t)>& body)> parallel_for;
  std::span<std::byte> room;  // Where the caller would like a file that is written.
};

// What a page's stored numbers are, where they are not its colours.
enum class PaletteKind {
  kNone,
  kColours,      // Indices that only serve to store a picture.
  kClasses,      // Indices that name classes, as in a map of land cover.
  kLookupTable,  // Measurements, which a table only displays.
  kZeroIsWhite,  // Measurements, which are displayed as a negative.
};

struct ProbeOptions {
  bool keep_cmyk = false;  // Otherwise CMYK is described, and later decoded, as RGB.
  // Whether such a page is described, and later decoded, as its stored numbers. Empty: none is.
  // `one_byte` says that a pixel is one u8 index, which is all that most palettes allow.
  std::function<bool(PaletteKind, bool one_byte)> keep_indices;
  // Throws where that many pages are too many. It is called before the pages' headers are read,
  // with a count that includes overviews and masks.
  std::function<void(std::size_t)> check_page_count;
  bool all_frames = false;                  // Each frame of an animation is a page, as it is shown.
  std::span<const std::string> extensions;  // As in Options.
  // Samples of f16, f64, i32, u32 and bool are described, and later decoded, as they are stored.
  // Wider ones are then f64.
  bool keep_type = false;
  bool keep_bool = true;  // Otherwise a file with booleans is read as without `keep_type`.
  // The planes of a cube or an array are pages, and each page says where it lies in which volume.
  bool volume = false;

  void CheckPageCount(std::size_t count) const {
    if (check_page_count) check_page_count(count);
  }
  [[nodiscard]] bool KeepsIndices(PaletteKind kind, bool one_byte = true) const {
    return kind != PaletteKind::kNone && keep_indices && keep_indices(kind, one_byte);
  }
};

// One page, as Decode gives it.
struct PageInfo {
  Shape shape;  // As stored, whatever the orientation.
  ChannelLayout layout;
  int orientation = 1;  // How it is displayed: 1 to 8, as EXIF numbers it.
  std::optional<float> nodata;
  int maximum = 0;       // As in ImageKind.
  bool indices = false;  // ProbeOptions::keep_indices chose its stored numbers.
  // The reader added the last channel to mark missing pixels. It is filtered as a mask, but is
  // written as one only where the layout says so.
  bool alpha_is_mask = false;
  // The samples are colours or greys that stand for the stored numbers, among which the file has
  // this no-data value.
  bool renumbered = false;
  std::optional<float> stored_nodata;
  // The colours are multiplied by alpha, and so are filtered as they are.
  bool premultiplied = false;
  bool frame = false;  // It is one of an animation's.
  int unit = -1;       // Where ProbeOptions::extensions chose it: its number in the file.
  // In a hyperstack: which of its channels this page is, counted from 0, and how many it has.
  int stack_channel = 0;
  int stack_channels = 1;
  // With ProbeOptions::volume: the volume that it is a slice of, and which slice. Each channel,
  // time and series is a volume. The numbers need only be in the right order, and equal ones keep
  // the file's.
  int volume = 0;
  int slice = 0;
  std::array<double, 3> voxel{};  // Its sides in any one unit. Zero where the file does not say.

  bool operator==(const PageInfo&) const = default;
};

struct FileInfo {
  const FormatInfo* format = nullptr;  // Never null after Probe.
  std::vector<PageInfo> pages;         // At least one.
  // By its headers, a GPU's decoder for this format would read it as the CPU's does.
  bool device_decodable = false;
  bool volume = false;  // As it was probed.
};

// Reads headers only. Throws kNotAnImage, kCorruptFile, kUnsupportedFile or kTooLarge.
FileInfo Probe(std::span<const std::byte> file, const ProbeOptions& options = {});

struct Page {
  ImageView pixels;
  Metadata metadata;
  // Decode sets these from PageInfo, for the format's reader.
  bool indices = false;
  int unit = -1;
  // The caller reads no pixel outside this rectangle, so a reader may leave those unwritten.
  std::optional<Rect> needed{};
  // Set where it is a slice: by Decode for a reader, and by Encode for a writer.
  std::optional<SlicePlace> place{};
};

// Decodes the file's first `pages.size()` pages: fills the pixels of each, which have the probed
// shape, and sets its metadata. Throws kCorruptFile rather than give part of a picture.
Warnings Decode(std::span<const std::byte> file, const FileInfo& info, std::span<Page> pages,
                const Control& control = {});

constexpr int kDefaultQuality = 90;
constexpr int kDefaultPngLevel = 1;

// sluice::Encoding, with its defaults filled in where they do not depend on the image.
struct EncodeOptions {
  Format format = Format::kPng;
  std::optional<int> quality;
  Strip strip;
  Subsampling subsampling = Subsampling::k420;
  bool progressive = false;
  int png_level = kDefaultPngLevel;
  std::optional<TiffCompression> tiff_compression;
  std::span<const Step> steps;  // The chain, for a format that records its history.
  bool keep_type = false;  // Channels that the input stored in different types get those again.
};

struct Encoded {
  std::vector<std::uint8_t> bytes;
  // Of the first page, as stored. It differs from the pixels' where the picture was turned upright,
  // or the format forced other channels.
  Shape shape;
  Warnings warnings;
  std::span<const std::byte> in_room;  // Instead of `bytes`, where it was written in the room.
  bool turned = false;                 // Upright, as the result could not state its orientation.

  [[nodiscard]] std::span<const std::byte> file() const {
    return in_room.empty() ? std::as_bytes(std::span(bytes)) : in_room;
  }
};

struct ResultPage {
  ImageView pixels;                   // Of the shape `change.to`, and the layout `change.layout`.
  Metadata metadata;                  // As Decode gave it, but with the result's no-data value.
  ImageChange change;                 // What was done to the decoded page.
  bool plain_alpha = false;           // Any alpha was filtered as one more channel.
  std::optional<SlicePlace> place{};  // Set where it is a slice of a volume.
};

// Writes one or more pages as a file, with as much of their metadata as is still true and fits. May
// overwrite the pixels. Throws as CheckFormatHolds and CheckFormatHoldsPages.
Encoded Encode(std::span<const ResultPage> pages, const EncodeOptions& options,
               const Control& control = {});

// The first half of Encode, for pixels that cannot be read here: the pages as their format's writer
// takes them. Empty, with no warning added, where that would change a pixel or depend on one.
std::vector<Page> PrepareWithoutPixels(std::span<const ResultPage> pages,
                                       const EncodeOptions& options, Warnings& warnings);

// About the most that Decode or Encode allocates for a page of this shape, the file included.
inline std::size_t CodingBytes(const FormatInfo& format, const Shape& shape) {
  return format.coding_copies * shape.bytes();
}

}  // namespace sluice::codecs
