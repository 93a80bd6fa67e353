#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include "codecs/codecs.h"
#include "codecs/pieces.h"
#include "common/base/samples.h"

// What a format's folder defines. For the row `png` of common/formats/formats.json, codecs/png/
// defines kPngReader, and kPngWriter unless the format is only read. The build declares them in
// codecs/codec_table.h, so a program does not link without them. Likewise its outline.cpp defines
// OutlinePng; see outline.h.
namespace sluice::codecs {

struct FormatReader {
  // Is given a file that has the format's signature. Describes CMYK as it is, and need not set
  // FileInfo::format. A format with pages calls CheckPageCount before it reads their headers.
  FileInfo (*probe)(std::span<const std::byte> file, const ProbeOptions& options);
  // As Decode. It gives RGB for a CMYK page whose buffer has a channel less. It need not put in the
  // metadata what PageInfo says.
  Warnings (*decode)(std::span<const std::byte> file, std::span<Page> pages,
                     const Control& control);
  // Optional. Is given a file that has no format's signature, and throws kUnsupportedFile if that
  // is a variant of this format, so that the user learns more than "not an image".
  void (*refuse_variant)(std::span<const std::byte> file) = nullptr;
  // Optional. Is given such a file too, and says whether it is one of this format in a wrapper that
  // `probe` and `decode` take off, such as gzip.
  bool (*is_wrapped)(std::span<const std::byte> file) = nullptr;
  // Optional. As OpenPieces.
  std::unique_ptr<PieceReader> (*open_pieces)(std::span<const std::byte> file,
                                              const FileInfo& info) = nullptr;
};

struct FormatWriter {
  // Is given only the pages, pixels and metadata that the format's row allows, and native metadata
  // only of this format. It may overwrite the pixels.
  Encoded (*encode)(std::span<const Page> pages, const EncodeOptions& options,
                    const Control& control);
  // Optional. Drops, with a warning, metadata that is within the row's limits but that this writer
  // still cannot store.
  void (*restrict_metadata)(Metadata& metadata, Warnings& warnings) = nullptr;
  // Optional. As BeginPieces, with pages as `encode` gets them, but without their pixels.
  std::unique_ptr<PieceWriter> (*begin_pieces)(std::vector<Page> pages,
                                               const EncodeOptions& options,
                                               FileStore& store) = nullptr;
};

struct Codec {
  const FormatInfo* format;
  const FormatReader* reader;
  const FormatWriter* writer;  // Null where the format is only read.
};

// Throws kInternal for raw pixels.
const Codec& CodecOf(const FormatInfo& format);

// FormatReader::decode for a format that has one page, from a function that decodes that page.
template <Decoded (*DecodePage)(std::span<const std::byte>, ImageView, const Control&)>
Warnings DecodeOnlyPage(std::span<const std::byte> file, std::span<Page> pages,
                        const Control& control) {
  Decoded decoded = DecodePage(file, pages.front().pixels, control);
  pages.front().metadata = std::move(decoded.metadata);
  return std::move(decoded.warnings);
}

// Describes a file of one page, whose channels are grey or RGB, with or without alpha.
inline FileInfo OnePage(const Shape& shape, int orientation = 1) {
  return {.pages = {{shape, ChannelLayout::Usual(shape.channels), orientation}}};
}

// Whether a buffer is for a page that ProbeOptions::keep_type has described otherwise.
inline bool KeepsType(ImageView pixels) { return !IsComputable(pixels.shape.type); }

// Makes a CMYK page one of RGB, and leaves any other as it is.
void DescribeAsRgb(PageInfo& page);

// Adds to a decoder's metadata what the probe and the EXIF say.
void CompleteMetadata(Metadata& metadata, const PageInfo& page);

// Throws kInternal unless the caller's buffer has the shape that the decoder finds in the file.
void CheckBuffer(ImageView pixels, const Shape& found);
// The same, where the buffer may also be for a CMYK page as RGB. Returns whether it is.
bool CheckBufferAsksForRgb(ImageView pixels, const PageInfo& found);

// For a format that can be lossless or lossy: which this result is.
bool IsLossless(const Page& page, const EncodeOptions& options);

void ThrowIfCancelled(const Control& control);

// Calls `body` for each of 0 to count - 1, on as many threads as `control` lends.
void ForEachPart(const Control& control, std::size_t count,
                 const std::function<void(std::size_t)>& body);
// Likewise has `make` fill a buffer for each, and gives those to `append` in order, on this thread.
void WriteInOrder(const Control& control, std::size_t count,
                  const std::function<void(std::size_t, std::vector<std::uint8_t>&)>& make,
                  const std::function<void(std::span<const std::uint8_t>)>& append);

// Likewise calls `body` with the first and the count of each stretch of `count` samples.
void ForEachStretch(const Control& control, std::size_t count,
                    const std::function<void(std::size_t first, std::size_t count)>& body);

// Makes room for `count` bytes at `at` in a file that so far lacks them, and gives that place. The
// file moves to `room` if it fits there.
std::span<std::byte> OpenGap(Encoded& file, std::size_t at, std::size_t count,
                             std::span<std::byte> room);

// Warnings that several formats give.
constexpr const char* kCmykWarning = "CMYK was converted to RGB, without a colour profile";
constexpr const char* kAnimationWarning = "only the first frame of the animation was kept";

}  // namespace sluice::codecs
