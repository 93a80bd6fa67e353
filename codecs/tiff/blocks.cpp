#include "codecs/tiff/blocks.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <format>
#include <memory>
#include <utility>
#include <vector>

#include "codecs/codec.h"
#include "codecs/compression/inflate.h"
#include "codecs/support/pixels.h"
#include "codecs/support/refusals.h"
#include "codecs/support/windows.h"
#include "codecs/tiff/predictor.h"
#include "codecs/tiff/samples.h"
#include "common/base/arithmetic.h"
#include "common/base/text.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {
namespace {

// One plane of a strip or a tile, by its first pixel.
struct BlockPlace {
  std::size_t left;
  std::size_t top;
  int plane;
};

std::size_t BlocksAcross(const TiffLayout& layout) {
  return DivideUp<std::size_t>(layout.shape.width, layout.block_width);
}

std::size_t BlocksInPlane(const TiffLayout& layout) {
  return BlocksAcross(layout) * DivideUp<std::size_t>(layout.shape.height, layout.block_height);
}

BlockPlace PlaceOfBlock(const TiffLayout& layout, std::size_t index) {
  const std::size_t in_plane = index % BlocksInPlane(layout);
  return {in_plane % BlocksAcross(layout) * layout.block_width,
          in_plane / BlocksAcross(layout) * layout.block_height,
          static_cast<int>(index / BlocksInPlane(layout))};
}

bool BlockMeets(const TiffLayout& layout, std::size_t index, const Rect& part) {
  const auto meets = [](std::size_t first, std::size_t count, Interval other) {
    return std::cmp_less(first, other.end()) && std::cmp_greater(first + count, other.first);
  };
  const BlockPlace place = PlaceOfBlock(layout, index);
  return meets(place.left, layout.block_width, part.Along(Axis::kX)) &&
         meets(place.top, layout.block_height, part.Along(Axis::kY));
}

bool IsDeflate(int method) {
  return method == COMPRESSION_ADOBE_DEFLATE || method == COMPRESSION_DEFLATE;
}

bool HasReversedBits(const TiffFile& tiff) {
  return tiff.Tag<std::uint16_t>(TIFFTAG_FILLORDER, 0) == FILLORDER_LSB2MSB;
}

TiffRows RowsOf(const TiffBlocks& page) {
  const TiffLayout& layout = page.layout;
  const int samples = layout.planes > 1 ? 1 : layout.shape.channels;
  // libtiff knows the tag only with these methods.
  const bool predicts = IsDeflate(layout.compression) || layout.compression == COMPRESSION_LZW;
  return {.row_bytes = (layout.block_width * samples * layout.bits + 7) / 8,
          .samples = samples,
          .sample_bytes = layout.bits % 8 == 0 ? layout.bits / 8 : 1,
          .predictor = predicts ? page.tiff.Tag<std::uint16_t>(TIFFTAG_PREDICTOR, 1) : 1,
          .swapped = TIFFIsByteSwapped(page.tiff.get()) != 0};
}

// libtiff is left the others, which it refuses.
bool HasKnownPredictor(const TiffLayout& layout, const TiffRows& rows) {
  const bool floats = layout.sample.kind == StoredSample::Kind::kFloat;
  const bool words = layout.bits >= 8 && std::has_single_bit<unsigned>(layout.bits);
  return rows.predictor == PREDICTOR_NONE || (rows.predictor == PREDICTOR_HORIZONTAL && words) ||
         (rows.predictor == PREDICTOR_FLOATINGPOINT && floats);
}

// The bytes that a block is decoded to.
std::size_t DecodedBytes(const TiffLayout& layout, const TiffRows& rows, std::size_t index) {
  const bool whole = layout.tiled && layout.compression != COMPRESSION_NONE;
  const std::size_t left = layout.shape.height - PlaceOfBlock(layout, index).top;
  return rows.row_bytes * (whole ? layout.block_height : std::min(layout.block_height, left));
}

// Empty where the file leaves the block out. Its stated length may reach past the end of the file,
// while all its samples are there.
std::span<const std::byte> TakeBlock(const TiffBlocks& page, const TiffRows& rows,
                                     std::size_t index) {
  TiffFile& tiff = page.tiff;
  const std::size_t offset = TIFFGetStrileOffset(tiff.get(), index);
  std::size_t length = TIFFGetStrileByteCount(tiff.get(), index);
  if (offset == 0) {
    // libtiff also gives zero for a block that the directory does not list.
    const auto lists = [&](std::uint16_t code) {
      return page.tags.contains(code) && index < page.tags.at(code).count();
    };
    if ((lists(TIFFTAG_TILEOFFSETS) || lists(TIFFTAG_STRIPOFFSETS)) && length == 0) return {};
    throw Corrupt(formats::kTiff, "it lacks some of its strips or tiles");
  }
  const std::size_t decoded = DecodedBytes(page.layout, rows, index);
  if (page.layout.compression == COMPRESSION_NONE) length = std::min(length, decoded);
  tiff.AllowReading(2 * decoded);  // Equal blocks may be stored once.
  const std::span bytes = tiff.Take(offset + page.shift, length);
  tiff.Check(!bytes.empty());
  return bytes;
}

// Whether the file may be cut short within a block, which only decoding it will show.
bool MayLackSamples(const TiffBlocks& page, const TiffRows& rows, std::size_t index,
                    std::size_t bytes) {
  return bytes < (page.layout.compression == COMPRESSION_NONE
                      ? DecodedBytes(page.layout, rows, index)
                      : TIFFGetStrileByteCount(page.tiff.get(), index));
}

// For one thread.
class BlockDecoder {
 public:
  explicit BlockDecoder(const TiffBlocks& page)
      : tiff_(page.tiff),
        rows_(RowsOf(page)),
        // libtiff takes a Deflate stream that overruns its block for sound, and leaves bytes
        // unwritten.
        inflates_(IsDeflate(page.layout.compression) && HasKnownPredictor(page.layout, rows_)),
        reversed_(HasReversedBits(page.tiff)) {}

  [[nodiscard]] const TiffRows& rows() const { return rows_; }
  // Otherwise it uses the page's libtiff, and so do its copies.
  [[nodiscard]] bool inflates() const { return inflates_; }

  void Decode(std::size_t index, std::span<const std::byte> in, std::span<std::byte> out) {
    if (reversed_) {
      copy_.assign(in.begin(), in.end());
      in = copy_;
      if (inflates_) ReverseCopy();
    }
    if (inflates_) {
      if (!InflateInto(in, out)) tiff_.Refuse("its compressed samples are damaged");
      return UndoTiffPredictor(rows_, out);
    }
    // libtiff writes to its input only to reverse the bits of each byte.
    tiff_.Check(TIFFReadFromUserBuffer(tiff_.get(), index, const_cast<std::byte*>(in.data()),
                                       std::ssize(in), out.data(), std::ssize(out)) != 0);
  }

  // Uncompressed samples, in the host's order of bits and bytes.
  const std::byte* InHostOrder(std::span<const std::byte> in) {
    if (!reversed_ && (!rows_.swapped || rows_.sample_bytes == 1)) return in.data();
    copy_.assign(in.begin(), in.end());
    if (reversed_) ReverseCopy();
    TiffRows row = rows_;
    row.row_bytes = copy_.size();
    UndoTiffPredictor(row, copy_);
    return copy_.data();
  }

 private:
  void ReverseCopy() {
    TIFFReverseBits(reinterpret_cast<std::uint8_t*>(copy_.data()), std::ssize(copy_));
  }

  TiffFile& tiff_;
  TiffRows rows_;
  bool inflates_;
  bool reversed_;
  std::vector<std::byte> copy_;
};

// Puts blocks in their places. For one thread.
class BlockReader {
 public:
  BlockReader(const TiffBlocks& page, BlockDecoder decoder)
      : page_(page),
        layout_(page.layout),
        rows_(decoder.rows()),
        decoder_(std::move(decoder)),
        converter_(layout_, page.nodata),
        in_place_(!layout_.tiled && layout_.planes == 1 && converter_.only_copies()),
        block_(in_place_ ? 0 : rows_.row_bytes * layout_.block_height) {}

  void Read(std::size_t index, std::span<const std::byte> in, ImageView pixels) {
    const auto [left, top, plane] = PlaceOfBlock(layout_, index);
    const Shape& shape = pixels.shape;
    const std::size_t count = std::min(layout_.block_width, shape.width - left) * rows_.samples;
    const std::size_t rows = std::min(layout_.block_height, shape.height - top);
    const std::size_t stride = PixelBytes(shape) / rows_.samples;
    std::byte* corner = pixels.data + top * shape.row_bytes() + left * PixelBytes(shape) +
                        plane * SampleBytes(shape.type);
    if (in.empty()) {
      const double fill = page_.nodata.value_or(0);
      for (std::size_t y = 0; y < rows; ++y) {
        FillSamples(corner + y * shape.row_bytes(), shape.type, count, stride, fill);
      }
      return;
    }
    decoder_.Decode(index, in,
                    {in_place_ ? corner : block_.data(), DecodedBytes(layout_, rows_, index)});
    for (std::size_t y = 0; y < rows && !in_place_; ++y) {
      converter_.Convert(&block_[y * rows_.row_bytes], count, corner + y * shape.row_bytes(),
                         stride);
    }
  }

 private:
  const TiffBlocks& page_;
  const TiffLayout& layout_;
  TiffRows rows_;
  BlockDecoder decoder_;
  TiffSampleConverter converter_;
  bool in_place_;  // A block is laid out as the pixels are.
  std::vector<std::byte> block_;
};

// Fills `pixels` from that corner of a block on. It goes a row of blocks at a time, as libtiff
// decodes each block that it is asked for a part of.
void RenderBlocks(const TiffBlocks& page, const BlockPlace& corner, ImageView pixels,
                  const Control& control) {
  const Shape& shape = pixels.shape;
  TIFFRGBAImage image{};
  std::array<char, 1024> reason{};
  if (TIFFRGBAImageBegin(&image, page.tiff.get(), 1, reason.data()) == 0) {
    throw Unsupported(formats::kTiff, "this kind of YCbCr (" + Printable(reason.data()) + ")");
  }
  const std::unique_ptr<TIFFRGBAImage, void (*)(TIFFRGBAImage*)> end(&image, TIFFRGBAImageEnd);
  image.req_orientation = image.orientation;
  image.col_offset = static_cast<int>(corner.left);
  const std::size_t height = std::min<std::size_t>(page.layout.block_height, shape.height);
  std::vector<std::uint32_t> rgba(height * shape.width);
  std::byte* out = pixels.data;
  for (std::size_t top = 0; std::cmp_less(top, shape.height); top += height) {
    ThrowIfCancelled(control);
    const std::size_t rows = std::min(height, shape.height - top);
    page.tiff.AllowReading(2 * rows * shape.row_bytes());
    image.row_offset = static_cast<int>(corner.top + top);
    page.tiff.Check(TIFFRGBAImageGet(&image, rgba.data(), shape.width, rows) != 0);
    for (std::size_t i = 0; i < rows * shape.width; ++i, out += shape.channels) {
      std::memcpy(out, &rgba[i], shape.channels);
    }
  }
}

// Copies to a piece what it shares with a block: from the file itself, or from the cache.
class PieceCutter {
 public:
  PieceCutter(const TiffBlocks& page, const TiffPiece& piece, ImageView pixels)
      : page_(page),
        layout_(page.layout),
        piece_(piece),
        pixels_(pixels),
        decoder_(page),
        converter_(layout_, page.nodata) {
    constexpr std::size_t kMost = TiffBlockCache::kMostBytes;
    const std::size_t row_bytes =
        layout_.rendered ? 4 * layout_.block_width : decoder_.rows().row_bytes;
    if (IsStoredPlain() || row_bytes * layout_.block_height <= kMost) return;
    throw Error(Reason::kUnsupportedFile,
                std::format("the TIFF cannot be read in blocks: one of its compressed {} holds {} "
                            "MiB, and the most is {}; store it in tiles",
                            layout_.tiled ? "tiles" : "strips",
                            DivideUp(row_bytes * layout_.block_height, 1 << 20), kMost >> 20));
  }

  // Returns whether the file leaves the block out.
  bool Cut(std::size_t index) {
    const BlockPlace place = PlaceOfBlock(layout_, index);
    const Shape& shape = layout_.shape;
    const Rect block{static_cast<int>(place.left), static_cast<int>(place.top),
                     static_cast<int>(std::min(layout_.block_width, shape.width - place.left)),
                     static_cast<int>(std::min(layout_.block_height, shape.height - place.top))};
    const Rect shared = SharedRect(block, piece_.rect);
    const Rect from = RectWithin(shared, block);
    ImageView to = WindowOf(pixels_, RectWithin(shared, piece_.rect));
    if (layout_.rendered) {
      const Shape whole{block.width, block.height, shape.channels};
      const auto held = Get(index, block, whole.bytes(), [&](std::vector<std::byte>& out) {
        RenderBlocks(page_, place, {out.data(), whole}, {});
      });
      CopyRows(WindowOf({const_cast<std::byte*>(held->data()), whole}, from), to);
      return false;
    }
    to.data += place.plane * SampleBytes(shape.type);
    const TiffRows& rows = decoder_.rows();
    const std::span in = TakeBlock(page_, rows, index);
    const std::size_t bytes = DecodedBytes(layout_, rows, index);
    if (in.empty()) {
      for (int y = 0; y < from.height; ++y) {
        FillSamples(to.data + y * to.stride(), shape.type,
                    std::size_t{1} * from.width * rows.samples, step(), page_.nodata.value_or(0));
      }
    } else if (IsStoredPlain()) {
      if (in.size() < bytes) page_.tiff.Refuse("one of its strips or tiles is too short");
      Convert(in, from, to);
    } else {
      Convert(*Get(index, block, bytes,
                   [&](std::vector<std::byte>& out) { decoder_.Decode(index, in, out); }),
              from, to);
    }
    return in.empty();
  }

 private:
  [[nodiscard]] bool IsStoredPlain() const {
    return layout_.compression == COMPRESSION_NONE && !layout_.rendered;
  }
  [[nodiscard]] std::size_t step() const {
    return PixelBytes(layout_.shape) / decoder_.rows().samples;
  }

  // Pieces come row by row, with halos. So the later ones need what lies along this one's right and
  // lower edges, on both sides.
  TiffBlockCache::Block Get(std::size_t index, const Rect& block, std::size_t bytes,
                            const std::function<void(std::vector<std::byte>&)>& decode) const {
    const auto near_end = [&](Axis axis, int side) {
      constexpr std::int64_t kUsualHalos = 64;
      const Interval own = block.Along(axis);
      const int end = piece_.rect.Along(axis).end();
      return end < side && own.end() + kUsualHalos > end;
    };
    const bool again =
        near_end(Axis::kX, layout_.shape.width) || near_end(Axis::kY, layout_.shape.height);
    return piece_.cache.Get({TIFFCurrentDirOffset(page_.tiff.get()), index}, bytes, again, decode);
  }

  void Convert(std::span<const std::byte> block, const Rect& from, const ImageView& to) {
    const TiffRows& rows = decoder_.rows();
    const std::size_t sample_bytes = SampleBytes(layout_.shape.type);
    const std::size_t pixel_bits = std::size_t{1} * rows.samples * layout_.bits;
    // Every eighth pixel of packed samples begins with a byte.
    const std::size_t early = layout_.bits % 8 == 0 ? 0 : from.x % 8;
    const std::size_t count = std::size_t{1} * from.width * rows.samples;
    const std::size_t skipped = early * rows.samples;
    const std::size_t bytes = ((early + from.width) * pixel_bits + 7) / 8;
    const bool copies = converter_.only_copies() && layout_.planes == 1;
    std::vector<std::byte> unpacked(early > 0 ? (skipped + count) * sample_bytes : 0);
    for (int y = 0; y < from.height; ++y) {
      const std::span stored =
          block.subspan((from.y + y) * rows.row_bytes + (from.x - early) * pixel_bits / 8, bytes);
      const std::byte* in = IsStoredPlain() ? decoder_.InHostOrder(stored) : stored.data();
      std::byte* out = to.data + y * to.stride();
      if (copies) {
        std::memcpy(out, in, bytes);
      } else if (early == 0) {
        converter_.Convert(in, count, out, step());
      } else {
        converter_.Convert(in, skipped + count, unpacked.data(), sample_bytes);
        for (std::size_t i = 0; i < count; ++i)
          std::memcpy(out + i * step(), &unpacked[(skipped + i) * sample_bytes], sample_bytes);
      }
    }
  }

  const TiffBlocks& page_;
  const TiffLayout& layout_;
  const TiffPiece& piece_;
  ImageView pixels_;
  BlockDecoder decoder_;
  TiffSampleConverter converter_;
};

}  // namespace

bool ReadTiffPiece(const TiffBlocks& page, const TiffPiece& piece, ImageView pixels) {
  const TiffLayout& layout = page.layout;
  const Rect& rect = piece.rect;
  PieceCutter cutter(page, piece, pixels);
  if (rect.area() == 0) return false;
  const std::size_t left = rect.x / layout.block_width;
  const std::size_t right = (rect.x + rect.width - 1) / layout.block_width;
  const std::size_t bottom = (rect.y + rect.height - 1) / layout.block_height;
  bool sparse = false;
  for (int plane = 0; plane < (layout.rendered ? 1 : layout.planes); ++plane) {
    for (std::size_t row = rect.y / layout.block_height; row <= bottom; ++row) {
      const std::size_t first = plane * BlocksInPlane(layout) + row * BlocksAcross(layout);
      for (std::size_t column = left; column <= right; ++column)
        sparse |= cutter.Cut(first + column);
    }
  }
  return sparse;
}

bool ReadTiffBlocks(const TiffBlocks& page, ImageView pixels, const std::optional<Rect>& needed,
                    const Control& control) {
  const TiffLayout& layout = page.layout;
  if (layout.rendered) {
    RenderBlocks(page, {}, pixels, control);
    return false;
  }
  const BlockDecoder decoder(page);
  const TiffRows& rows = decoder.rows();
  const std::size_t count = layout.planes * BlocksInPlane(layout);
  constexpr std::size_t kPartBytes = 256 << 10;
  constexpr std::size_t kPartsAtOnce = 256;
  const std::size_t in_part = DivideUp(kPartBytes, rows.row_bytes * layout.block_height);
  bool sparse = false;
  const std::size_t at_once = decoder.inflates() ? in_part * kPartsAtOnce : in_part;
  std::vector<std::pair<std::size_t, std::span<const std::byte>>> taken;
  for (std::size_t next = 0; next < count; taken.clear()) {
    for (; next < count && taken.size() < at_once; ++next) {
      const std::span bytes = TakeBlock(page, rows, next);
      sparse |= bytes.empty();
      if (!needed || BlockMeets(layout, next, *needed) ||
          (!bytes.empty() && MayLackSamples(page, rows, next, bytes.size()))) {
        taken.emplace_back(next, bytes);
      }
    }
    ForEachPart(control, DivideUp(taken.size(), in_part), [&](std::size_t part) {
      BlockReader reader(page, decoder);
      for (std::size_t i = part * in_part; i < std::min((part + 1) * in_part, taken.size()); ++i) {
        reader.Read(taken[i].first, taken[i].second, pixels);
      }
    });
  }
  return sparse;
}

bool HasPlainBlocks(const TiffBlocks& page) {
  const TiffLayout& layout = page.layout;
  const int method = layout.compression;
  return (method == COMPRESSION_NONE || method == COMPRESSION_LZW || IsDeflate(method)) &&
         !layout.rendered && TiffSampleConverter(layout, std::nullopt).only_copies() &&
         !HasReversedBits(page.tiff) && HasKnownPredictor(layout, RowsOf(page));
}

std::optional<PlainTiffPage> ListTiffBlocks(const TiffBlocks& page, std::size_t most_blocks) {
  PlainTiffPage plain{page.layout, RowsOf(page)};
  const std::size_t count = page.layout.planes * BlocksInPlane(page.layout);
  if (count > most_blocks) return std::nullopt;
  for (std::size_t i = 0; i < count; ++i) {
    if (plain.blocks.emplace_back(TakeBlock(page, plain.rows, i)).empty()) return std::nullopt;
  }
  return plain;
}

}  // namespace sluice::codecs
