#include "codecs/jp2/layout.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>
#include <numeric>

#include "codecs/metadata/icc.h"
#include "codecs/support/boxes.h"
#include "codecs/support/file_view.h"
#include "common/base/arithmetic.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {
namespace {

constexpr std::size_t kJp2ComponentsPlace = 42;

Error Jp2Contradiction() { return Corrupt(formats::kJp2, "its header contradicts itself"); }

Jp2Channel Jp2ChannelOf(std::size_t component, std::uint32_t depth) {
  const int bits = static_cast<int>(depth & 0x7F) + 1;
  if (bits > 31) throw Unsupported(formats::kJp2, std::format("{}-bit samples", bits));
  return {static_cast<int>(component), bits, depth >= 0x80};
}

// A coding style, from its count of levels on. OpenJPEG allocates half a kilobyte for each block of
// coefficients, and a block is no larger than its precinct.
void CheckJp2Blocks(const FileView& stream, std::size_t at, bool has_precincts,
                    const Shape& shape) {
  const int levels = static_cast<int>(std::min(stream.BigEndian(at, 1), 32U));
  double blocks = 0;
  for (int resolution = 0; resolution <= levels; ++resolution) {
    const std::uint32_t precinct = has_precincts ? stream.BigEndian(at + 5 + resolution, 1) : 0xFF;
    const auto count = [&](int side, std::size_t place, std::uint32_t most_bits) {
      const auto bits =
          static_cast<int>(std::min((stream.BigEndian(place, 1) & 15) + 2, most_bits));
      return std::ceil(std::ldexp(side, resolution - levels - bits));
    };
    blocks +=
        count(shape.width, at + 1, precinct & 15) * count(shape.height, at + 2, precinct >> 4);
  }
  if (blocks * shape.channels > 50'000 + static_cast<double>(shape.samples()) / 100) {
    throw Unsupported(formats::kJp2, "such tiny blocks for its size");
  }
}

// Reads the marker segments from `at` up to the marker `end`, and returns the place of that.
std::size_t ReadJp2Styles(const FileView& stream, std::size_t at, std::uint32_t end,
                          Jp2Layout& layout) {
  constexpr std::uint32_t kStyle = 0xFF52;
  constexpr std::uint32_t kComponentsStyle = 0xFF53;
  for (std::uint32_t marker = 0; (marker = stream.BigEndian(at, 2)) != end;
       at += 2 + stream.BigEndian(at + 2, 2)) {
    if (marker != kStyle && marker != kComponentsStyle) continue;
    const std::size_t flags = at + 4 + (marker == kStyle ? 0 : (layout.components > 256 ? 2 : 1));
    const std::size_t levels = flags + (marker == kStyle ? 5 : 1);
    CheckJp2Blocks(stream, levels, (stream.BigEndian(flags, 1) & 1) != 0, layout.page.shape);
    if (marker == kStyle) layout.reversible = stream.BigEndian(levels + 4, 1) == 1;
  }
  return at;
}

// OpenJPEG allocates kilobytes for each tile and component as soon as it has read their counts, and
// leaves a tile that the file lacks black. Also finds whether the wavelet is the reversible one.
void CheckJp2Tiles(Jp2Layout& layout) {
  constexpr std::uint32_t kStartOfData = 0xFF93;
  constexpr std::uint32_t kStartOfTile = 0xFF90;
  const FileView stream(layout.stream, formats::kJp2);
  const auto tiles_along = [&](std::size_t at) {
    const std::uint64_t side = stream.BigEndian(at + 16, 4);
    if (side == 0 || stream.BigEndian(at + 24, 4) >= stream.BigEndian(at, 4))
      throw Jp2Contradiction();
    return DivideUp<std::uint64_t>(stream.BigEndian(at, 4) - stream.BigEndian(at + 24, 4), side);
  };
  const std::uint64_t tiles = tiles_along(8) * tiles_along(12);
  if (tiles > 65535) throw Jp2Contradiction();
  constexpr std::uint64_t kMostTileComponents = 1 << 16;
  if (tiles * layout.components > kMostTileComponents + layout.page.shape.samples() / 1024) {
    throw Unsupported(formats::kJp2, "so many tiles for its size");
  }
  std::size_t at = ReadJp2Styles(stream, 2, kStartOfTile, layout);
  std::vector<bool> found(tiles);
  while (stream.HasAt(at, "\xFF\x90")) {
    if (const std::uint32_t tile = stream.BigEndian(at + 4, 2); tile < tiles) found[tile] = true;
    const std::uint32_t length = stream.BigEndian(at + 6, 4);
    stream.Require(at, length);
    // A part may be its header alone.
    if (length != 12)
      ReadJp2Styles(
          {layout.stream.substr(at, length == 0 ? layout.stream.size() : length), formats::kJp2}, 0,
          kStartOfData, layout);
    // The last part may run to the marker that ends the stream.
    if (length == 0 && layout.stream.find("\xFF\xD9", at) == std::string_view::npos)
      throw CutShort(formats::kJp2);
    at = length == 0 ? layout.stream.size() : at + length;
  }
  if (std::ranges::count(found, false) > 0) throw CutShort(formats::kJp2);
}

// Each entry of the map takes a component as it is, or through a column of the palette.
void ApplyJp2Palette(std::string_view palette_box, std::string_view map_box, Jp2Layout& layout) {
  const FileView palette(palette_box, formats::kJp2);
  const std::size_t entries = palette.BigEndian(0, 2);
  std::vector<Jp2Channel> columns;
  for (std::size_t i = 0; i < palette.BigEndian(2, 1); ++i) {
    columns.push_back(Jp2ChannelOf(0, palette.BigEndian(3 + i, 1)));
    if (columns.back().is_signed) throw Unsupported(formats::kJp2, "a palette of signed numbers");
  }
  if (entries == 0 || entries > 1024 || map_box.size() > 1024) throw Jp2Contradiction();
  for (std::size_t entry = 0, at = 3 + columns.size(); entry < entries; ++entry) {
    for (Jp2Channel& column : columns) {
      const std::size_t bytes = DivideUp(column.bits, 8);
      column.palette.push_back(
          static_cast<std::int32_t>(palette.BigEndian(at, bytes) & ((1U << column.bits) - 1)));
      at += bytes;
    }
  }
  const FileView map(map_box, formats::kJp2);
  std::vector<Jp2Channel> mapped;
  for (std::size_t at = 0; at + 4 <= map_box.size(); at += 4) {
    const std::size_t component = map.BigEndian(at, 2);
    const bool direct = map.BigEndian(at + 2, 1) == 0;
    const std::size_t column = map.BigEndian(at + 3, 1);
    if (component >= layout.channels.size() || (!direct && column >= columns.size()))
      throw Jp2Contradiction();
    mapped.push_back(direct ? layout.channels[component] : columns[column]);
    mapped.back().component = static_cast<int>(component);
  }
  layout.channels = std::move(mapped);
}

// Puts the colours first, in their order, and alpha last.
void OrderJp2Channels(std::string_view definitions, Jp2Layout& layout) {
  constexpr std::uint32_t kOther = 1 << 16;
  constexpr std::uint32_t kAlpha = kOther + 1;
  const FileView box(definitions, formats::kJp2);
  std::vector<std::uint32_t> ranks(layout.channels.size(), kOther);
  for (std::size_t i = 0; i < box.BigEndian(0, 2); ++i) {
    const std::size_t channel = box.BigEndian(2 + 6 * i, 2);
    const std::uint32_t kind = box.BigEndian(4 + 6 * i, 2);
    const std::uint32_t colour = box.BigEndian(6 + 6 * i, 2);
    if (channel >= ranks.size()) throw Jp2Contradiction();
    if (kind == 0 && colour > 0) ranks[channel] = colour;
    if ((kind != 1 && kind != 2) || ranks.size() == 1 || layout.page.layout.alpha) continue;
    ranks[channel] = kAlpha;
    layout.page.layout.alpha = true;
    layout.page.premultiplied = kind == 2;
  }
  std::vector<std::size_t> order(ranks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t channel) { return ranks[channel]; });
  const std::vector<Jp2Channel> stored = layout.channels;
  for (std::size_t i = 0; i < order.size(); ++i) layout.channels[i] = stored[order[i]];
}

void ReadJp2Colours(std::string_view colour_box, Jp2Layout& layout) {
  const FileView box(colour_box, formats::kJp2);
  int colours = 1;
  if (box.BigEndian(0, 1) != 1) {
    box.Require(0, 3);
    layout.icc = colour_box.substr(3);
    colours = ProfileColours(AsBytes(layout.icc)).value_or(3);
    if (colours == 4) throw Unsupported(formats::kJp2, "CMYK");
  } else if (const std::uint32_t space = box.BigEndian(3, 4);
             space == kJp2Srgb || space == kJp2Sycc) {
    colours = 3;
    layout.sycc = space == kJp2Sycc;
  } else if (space != kJp2Grey && space != 0) {
    throw Unsupported(formats::kJp2, space == 12 ? "CMYK" : std::format("colour space {}", space));
  }
  ChannelLayout& channels = layout.page.layout;
  channels.colours =
      std::ssize(layout.channels) - (channels.alpha ? 1 : 0) >= colours ? colours : 1;
  layout.sycc &= channels.colours == 3;
}

// Samples keep their numbers, but those of under eight bits, which are widened.
void ChooseJp2Type(Jp2Layout& layout, bool keep_type) {
  PageInfo& page = layout.page;
  const std::span data =
      std::span(layout.channels).first(layout.channels.size() - (page.layout.alpha ? 1 : 0));
  const bool any_signed = std::ranges::any_of(data, &Jp2Channel::is_signed);
  int bits = 0;
  for (const Jp2Channel& channel : data) {
    bits = std::max(bits, channel.bits + (any_signed && !channel.is_signed ? 1 : 0));
  }
  const SampleType narrow = bits > 8 ? SampleType::kU16 : SampleType::kU8;
  page.shape.type = bits > 16 ? SampleType::kF32 : (any_signed ? SampleType::kI16 : narrow);
  if (bits > 16 && keep_type) {
    const bool is_signed = std::ranges::any_of(layout.channels, &Jp2Channel::is_signed);
    page.shape.type = is_signed ? SampleType::kI32 : SampleType::kU32;
  }
  if (page.shape.type == SampleType::kU16 && bits < 16) page.maximum = (1 << bits) - 1;
  if (layout.sycc && (any_signed || bits > 16))
    throw Unsupported(formats::kJp2, "such samples in sYCC");
}

}  // namespace

Jp2Layout::Jp2Layout(std::span<const std::byte> file, bool keep_type) : stream(AsText(file)) {
  if (stream[0] == '\0') {
    boxes = stream;
    stream = FindBox(boxes, "jp2c");
    if (stream.empty()) throw CutShort(formats::kJp2);
  }
  const FileView size(stream, formats::kJp2);
  if (!size.HasAt(0, "\xFF\x4F\xFF\x51")) throw Corrupt(formats::kJp2, "it lacks its header");
  const auto side = [&](std::size_t at) {
    return std::int64_t{size.BigEndian(at, 4)} - size.BigEndian(at + 8, 4);
  };
  components = static_cast<int>(size.BigEndian(kJp2ComponentsPlace - 2, 2));
  page.shape = CheckedShape(formats::kJp2, side(8), side(12), components, SampleType::kU8);
  for (std::size_t i = 0; std::cmp_less(i, components); ++i) {
    channels.push_back(Jp2ChannelOf(i, size.BigEndian(kJp2ComponentsPlace + 3 * i, 1)));
  }
  CheckJp2Tiles(*this);

  const std::string_view header = FindBox(boxes, "jp2h");
  if (const std::string_view palette = FindBox(header, "pclr"); !palette.empty()) {
    ApplyJp2Palette(palette, FindBox(header, "cmap"), *this);
    // The server's limits see only the channels.
    if (std::ssize(channels) < components) throw Unsupported(formats::kJp2, "unused components");
    page.shape.channels = static_cast<int>(channels.size());
  }
  if (const std::string_view order = FindBox(header, "cdef"); !order.empty())
    OrderJp2Channels(order, *this);
  if (const std::string_view colour = FindBox(header, "colr"); !colour.empty()) {
    ReadJp2Colours(colour, *this);
  } else if (boxes.empty()) {
    page.layout = ChannelLayout::Usual(components);
    // Only chroma is stored at a lower resolution than the first component.
    sycc = page.layout.colours == 3 &&
           size.BigEndian(kJp2ComponentsPlace + 4, 1) > size.BigEndian(kJp2ComponentsPlace + 1, 1);
  }
  ChooseJp2Type(*this, keep_type);
}

}  // namespace sluice::codecs
