#include "client/cli/outline.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>

#include "common/base/text.h"
#include "common/formats/format_table.h"
#include "common/formats/npy_file.h"
#include "sluice/status.h"

namespace sluice::cli {
namespace {

// Reads a file's fields, and throws std::out_of_range past its end.
struct FileFields {
  [[nodiscard]] std::string_view Text(std::uint64_t offset, std::uint64_t size) const {
    if (offset > file.size() || size > file.size() - offset) throw std::out_of_range("cut short");
    return file.substr(offset, size);
  }

  [[nodiscard]] std::uint64_t Number(std::uint64_t offset, std::size_t size) const {
    const std::string_view bytes = Text(offset, size);
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < size; ++i) {
      value = value << 8 | static_cast<unsigned char>(bytes[big_endian ? i : size - 1 - i]);
    }
    return value;
  }

  std::string_view file;
  bool big_endian = false;
};

// In doubles, as a header may claim any size.
bool HoldsBytes(std::string_view file, std::size_t start, double bytes) {
  return bytes > 0 && static_cast<double>(start) + bytes <= static_cast<double>(file.size());
}

double SamplesOf(const Outline& outline) {
  return static_cast<double>(outline.width) * static_cast<double>(outline.height) *
         static_cast<double>(outline.channels);
}

void OutlineJpeg(std::string_view file, Outline& outline) {
  constexpr std::uint64_t kStartOfScan = 0xda;
  const FileFields fields{file, true};
  std::size_t at = 2;
  for (std::uint64_t marker = 0; marker != kStartOfScan; at += 2 + fields.Number(at + 2, 2)) {
    // Decoders pass over stray bytes and padding before a marker.
    at = std::min(file.find_first_not_of('\xff', file.find('\xff', at)), file.size()) - 1;
    marker = fields.Number(at + 1, 1);
    const bool starts_frame = (marker & 0xf0) == 0xc0 && (marker == 0xc0 || marker % 4 != 0);
    if (starts_frame) outline = {fields.Number(at + 7, 2), fields.Number(at + 5, 2)};
  }
  const std::size_t end = file.find("\xff\xd9", at);
  // A scan has no checksum, but a page that never reached the disk reads as zeros.
  outline.whole = end != std::string_view::npos &&
                  file.substr(at, end - at).find(std::string(4096, '\0')) == std::string_view::npos;
}

void OutlinePng(std::string_view file, Outline& outline) {
  const FileFields fields{file, true};
  outline = {fields.Number(16, 4), fields.Number(20, 4)};
  for (std::size_t at = 8; !outline.whole;) {
    const std::string_view chunk = fields.Text(at + 4, 4 + fields.Number(at, 4));
    at += 8 + chunk.size();
    const auto* bytes = reinterpret_cast<const Bytef*>(chunk.data());
    if (crc32_z(0, bytes, chunk.size()) != fields.Number(at - 4, 4)) return;
    outline.whole = chunk == "IEND";
  }
}

struct TiffValues {
  std::uint64_t count = 0;
  std::size_t bytes = 0;  // Of each.
  std::uint64_t offset = 0;
};

// The tags of the page at `at`, which then moves on to the next. `word` is the size of an offset.
std::map<std::uint64_t, TiffValues> TakeTiffPage(const FileFields& fields, std::size_t word,
                                                 std::uint64_t& at) {
  constexpr std::array<std::size_t, 19> kTypeBytes{1, 1, 1, 2, 4, 8, 1, 1, 2, 4,
                                                   8, 4, 8, 4, 1, 1, 8, 8, 8};
  const std::size_t count_bytes = word == 8 ? 8 : 2;
  std::uint64_t entries = fields.Number(at, count_bytes);
  std::map<std::uint64_t, TiffValues> tags;
  for (at += count_bytes; entries > 0; --entries, at += 4 + 2 * word) {
    TiffValues values{fields.Number(at + 4, word),
                      kTypeBytes.at(fields.Number(at + 2, 2) % kTypeBytes.size()), at + 4 + word};
    if (values.count > word / values.bytes) values.offset = fields.Number(values.offset, word);
    tags.emplace(fields.Number(at, 2), values);
  }
  at = fields.Number(at, word);
  return tags;
}

void OutlineTiff(std::string_view file, Outline& outline) {
  enum Tag : std::uint16_t {
    kImageWidth = 256,
    kImageLength = 257,
    kStrips = 273,
    kSamples = 277,
    kStripBytes = 279,
    kTiles = 324,
    kTileBytes = 325,
  };
  const FileFields fields{file, file[0] == 'M'};
  const std::size_t word = fields.Number(2, 2) == 43 ? 8 : 4;
  // Every tag and strip takes bytes of the file, so this ends a list of pages that loops.
  std::uint64_t parts = 0;
  for (std::uint64_t at = fields.Number(word, word); at != 0 && parts < file.size();) {
    const bool first = parts == 0;
    parts += 1 + fields.Number(at, word == 8 ? 8 : 2);
    auto tags = TakeTiffPage(fields, word, at);
    const auto value = [&](std::uint64_t tag, std::uint64_t index = 0) {
      return fields.Number(tags[tag].offset + index * tags[tag].bytes, tags[tag].bytes);
    };
    if (first) {
      outline = {value(kImageWidth), value(kImageLength),
                 std::max<std::uint64_t>(value(kSamples), 1)};
    }
    const auto [offsets, sizes] =
        tags.contains(kTiles) ? std::pair(kTiles, kTileBytes) : std::pair(kStrips, kStripBytes);
    const auto is_cut = [&](const auto& tag) {
      const auto [count, bytes, offset] = tag.second;
      return count > 0 && !HoldsBytes(file, offset, static_cast<double>(count) * bytes);
    };
    if (tags[offsets].count == 0 || std::ranges::any_of(tags, is_cut)) return;
    for (std::uint64_t i = 0; i < tags[offsets].count; ++i) {
      std::ignore = fields.Text(value(offsets, i), value(sizes, i));
    }
    parts += tags[offsets].count;
    outline.whole = at == 0;
  }
}

void OutlineWebp(std::string_view file, Outline& outline) {
  const FileFields fields{file};
  constexpr std::uint64_t kSide = 0x3fff;
  const std::string_view first = fields.Text(12, 4);
  if (first == "VP8X") {
    outline = {fields.Number(24, 3) + 1, fields.Number(27, 3) + 1};
  } else if (first == "VP8L") {
    outline = {(fields.Number(21, 4) & kSide) + 1, (fields.Number(21, 4) >> 14 & kSide) + 1};
  } else if (first == "VP8 ") {
    outline = {fields.Number(26, 2) & kSide, fields.Number(28, 2) & kSide};
  }
  // As in a JPEG, a run of zeros is the only sign of lost bytes.
  outline.whole = outline.width > 0 && 8 + fields.Number(4, 4) <= file.size() &&
                  !file.ends_with(std::string(512, '\0'));
}

void OutlineBmp(std::string_view file, Outline& outline) {
  const FileFields fields{file};
  if (fields.Number(14, 4) == 12) {  // OS/2's header.
    outline = {fields.Number(18, 2), fields.Number(20, 2)};
  } else {
    const std::int64_t height = static_cast<std::int32_t>(fields.Number(22, 4));
    outline = {fields.Number(18, 4), static_cast<std::uint64_t>(std::abs(height))};
  }
  outline.whole = outline.width > 0 && fields.Number(2, 4) <= file.size();
}

void OutlinePnm(std::string_view file, Outline& outline) {
  std::size_t at = 2;
  const auto next_number = [&] {
    constexpr std::string_view kBlanks = " \t\r\n";
    while (file.at(at = file.find_first_not_of(kBlanks, at)) == '#') at = file.find('\n', at);
    const std::size_t start = std::exchange(at, file.find_first_of(kBlanks, at));
    return std::min(std::abs(ParseNumber(file.substr(start, at - start)).value_or(0)), 1e18);
  };
  const char kind = file[1];
  outline.width = static_cast<std::uint64_t>(next_number());
  outline.height = static_cast<std::uint64_t>(next_number());
  outline.channels = kind == '6' || kind == 'F' ? 3 : 1;
  if (kind < '5') return;  // Text and bitmaps are not written.
  const int integer_bytes = next_number() > 255 ? 2 : 1;
  outline.whole = HoldsBytes(file, at, 1 + SamplesOf(outline) * (kind > '6' ? 4 : integer_bytes));
}

void OutlineFits(std::string_view file, Outline& outline) {
  constexpr std::size_t kCard = 80;
  constexpr std::size_t kBlock = 2880;
  const FileFields fields{file};
  double bits = 0;
  std::size_t at = 0;
  // A header without an image has no data either, so the next one follows it.
  for (bool ended = false; !ended; at += kCard) {
    const std::string_view card = fields.Text(at, kCard);
    const std::string_view key = Trim(card.substr(0, 8));
    const std::string_view value = card.substr(10, card.substr(10).find('/'));
    const double number = std::min(std::abs(ParseNumber(value).value_or(0)), 1e9);
    const auto length = static_cast<std::uint64_t>(number);
    if (key == "BITPIX") bits = number;
    if (key == "NAXIS1") outline.width = length;
    if (key == "NAXIS2") outline.height = length;
    if (key.starts_with("NAXIS") && key > "NAXIS2") {
      outline.channels = std::min<std::uint64_t>(outline.channels * length, 1 << 30);
    }
    // A table's axes are not those of a picture.
    if (key == "XTENSION" && value.find("IMAGE") == std::string_view::npos) return;
    ended = key == "END" && outline.width > 0;
  }
  const std::size_t data = (at + kBlock - 1) / kBlock * kBlock;
  outline.whole =
      file.size() % kBlock == 0 && HoldsBytes(file, data, SamplesOf(outline) * bits / 8);
}

void OutlineNpy(std::string_view file, Outline& outline) {
  outline.whole = NpyFile(file).count() > 0;
}

void OutlineGif(std::string_view file, Outline& outline) {
  const FileFields fields{file};
  outline = {fields.Number(6, 2), fields.Number(8, 2)};
  const std::uint64_t flags = fields.Number(10, 1);
  std::size_t at = 13 + ((flags & 0x80) != 0 ? 6U << (flags & 7) : 0);
  for (; file.at(at) == '!'; ++at) {
    for (at += 2; file.at(at) != 0;) at += 1 + fields.Number(at, 1);
  }
  if (file.at(at) != ',') return;
  // The screen grows to hold the first frame.
  outline.width = std::max(outline.width, fields.Number(at + 1, 2) + fields.Number(at + 5, 2));
  outline.height = std::max(outline.height, fields.Number(at + 3, 2) + fields.Number(at + 7, 2));
}

// Each function fills in what it learns, and may then throw where the file ends too soon.
constexpr std::array<std::pair<const FormatInfo*, void (*)(std::string_view, Outline&)>, 9>
    kOutliners{{{&formats::kJpeg, OutlineJpeg},
                {&formats::kPng, OutlinePng},
                {&formats::kTiff, OutlineTiff},
                {&formats::kWebp, OutlineWebp},
                {&formats::kBmp, OutlineBmp},
                {&formats::kPnm, OutlinePnm},
                {&formats::kFits, OutlineFits},
                {&formats::kNpy, OutlineNpy},
                {&formats::kGif, OutlineGif}}};
static_assert(kOutliners.size() + 1 == formats::kAll.size(), "each file format needs an outline");

}  // namespace

Outline OutlineOf(std::string_view file) {
  const FormatInfo* format = FormatOfContent(std::as_bytes(std::span(file)));
  Outline outline;
  try {
    for (const auto& [known, fill] : kOutliners) {
      if (known == format) fill(file, outline);
    }
  } catch (const std::out_of_range&) {
    outline.whole = false;
  } catch (const Error&) {
    outline.whole = false;
  }
  return outline;
}

}  // namespace sluice::cli
