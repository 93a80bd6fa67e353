#include <algorithm>
#include <array>
#include <map>
#include <tuple>
#include <utility>

#include "codecs/outline_table.h"
#include "codecs/support/file_fields.h"

namespace sluice::codecs {
namespace {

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

}  // namespace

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

}  // namespace sluice::codecs
