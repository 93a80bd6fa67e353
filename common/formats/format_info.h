#pragma once

#include <cstddef>
#include <initializer_list>
#include <limits>
#include <optional>
#include <span>
#include <string_view>

#include "sluice/image.h"

// What is known of each image format without its codec. The values are in formats.json, which the
// Python client reads too. The build turns each row into a constant, such as formats::kPng in
// common/formats/format_table.h. No field has a default: a row must state every one.
namespace sluice {

// A limit that the table gives as "unlimited".
constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();

// What a result in one format can hold.
struct OutputInfo {
  Format format;  // The value of the public enum that has the row's key as its name.
  std::initializer_list<SampleType> types;
  bool grey;            // Without it, grey is stored as three equal colours.
  bool alpha;           // Without it, the picture is laid over white.
  bool premultiplied;   // Its colours are stored multiplied by alpha.
  bool unit_floats;     // Viewers take a float of 1 for white, and for opaque.
  bool linear;          // Viewers take its samples as linear light.
  bool cmyk;            // Without it, CMYK is converted to RGB when it is decoded.
  bool extra_channels;  // Any number of channels besides the colours and alpha.
  bool pages;           // More than one page.
  bool volumes;         // The slices of a volume.
  bool animation;       // Frames, with their timing.
  bool palette;         // Indices, with the colours that they stand for.
  bool zero_is_white;   // The file can say that its greys are a negative.
  bool maximum;         // The file states the top of its samples' range.
  bool masks;           // A mask is stored apart from the channels.
  bool keeps_missing;   // Missing samples stay missing. Otherwise they are filled in.
  bool states_nodata;   // The file says which value marks a missing sample.
  bool lossy;           // Decoding may give other samples than were encoded.
  std::size_t max_side;
  std::size_t max_bytes;  // Of a page's pixels.
  // Zero where the format has no place for that kind of metadata.
  std::size_t max_exif_bytes;
  std::size_t max_icc_bytes;
  std::size_t max_xmp_bytes;
  bool orientation;  // Viewers turn the picture as its EXIF says. Otherwise it is stored upright.
  bool resolution;   // It has a field of its own for pixels an inch.
  // The name and extension that it goes by with f32 samples, such as `pfm`. Empty if it has none.
  std::string_view f32_name;
  bool recommended;  // An error may suggest it in place of a format that cannot hold a result.
};

// A row of the table. There is one object for each, so rows are compared by address.
struct FormatInfo {
  std::string_view name;  // As users type it. It is also the extension that a result is given.
  std::initializer_list<std::string_view> other_names;
  std::string_view title;                              // As a message spells it.
  std::string_view media_type;                         // Empty where it has none.
  std::initializer_list<std::string_view> extensions;  // In lower case, with the dot.
  // An ECMAScript regular expression that matches the start of its files, and not of ordinary text.
  // Empty for raw pixels, which are no file.
  std::string_view signature;
  bool plain_alpha;  // It is a bare array: by default its last channel is filtered as data.
  // Release 0.1 passed over its files, so they yield to another that would get their result's name.
  bool gives_way;
  bool exact_decoding;  // Every decoder gives the same samples.
  // About how much its codec allocates for a page, the encoded file included, in multiples of the
  // page's pixels.
  std::size_t coding_copies;
  Format default_output;     // What its files become where no format is asked for.
  const OutputInfo* output;  // Null where the format is only read.
};

// The extension of a kind of picture that has no row.
struct UnreadExtension {
  std::string_view extension;
  std::string_view title;
};

// Raw pixels, and then every file format.
std::span<const FormatInfo* const> AllFormats();

// Both throw kBadOption for a value that a later release added.
const FormatInfo& InfoOf(Format format);
const OutputInfo& OutputOf(Format format);

// FormatOfContent looks no further than this.
constexpr std::size_t kSignatureBytes = 32;

// The format that a file's first bytes announce, or null. Clients use it to find the images in a
// folder, and the server to choose a codec.
const FormatInfo* FormatOfContent(std::span<const std::byte> start);

// `extension` has its dot, and any letter case. Null where it is that of no row.
const FormatInfo* FormatOfExtension(std::string_view extension);
// "HEIC" or "camera raw", where the extension is that of a picture which Sluice cannot read.
std::optional<std::string_view> UnreadKindOfExtension(std::string_view extension);

}  // namespace sluice
