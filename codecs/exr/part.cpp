#include "codecs/exr/part.h"

#include <algorithm>
#include <array>
#include <utility>

#include "codecs/support/file_view.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {
namespace {

std::vector<ExrChannel> ReadExrChannels(std::string_view list, const ExrWindow& window) {
  constexpr std::size_t kMostChannels = 32767;  // The library counts them in 16 bits.
  constexpr std::size_t kFieldBytes = 16;
  std::vector<ExrChannel> channels;
  for (auto name = TakeExrName(list); name && !name->empty(); name = TakeExrName(list)) {
    const FileView fields(list, formats::kExr);
    const auto step = [&](std::size_t at, std::int64_t side) {
      const std::int64_t pixels = fields.LittleEndian(at, 4);
      if (pixels < 1 || pixels > side || side % pixels != 0) {
        throw Corrupt(formats::kExr, "a channel's samples do not fit its size");
      }
      return static_cast<int>(pixels);
    };
    // The library refuses any further number.
    constexpr std::array kTypes{SampleType::kU32, SampleType::kF16, SampleType::kF32};
    const SampleType type = kTypes.at(std::min<std::size_t>(fields.LittleEndian(0, 4), 2));
    channels.push_back({std::string(*name), type, step(8, window.width), step(12, window.height)});
    list.remove_prefix(kFieldBytes);
    if (channels.size() > kMostChannels) throw Unsupported(formats::kExr, "over 32767 channels");
  }
  std::ranges::sort(channels, {}, &ExrChannel::name);
  if (std::ranges::adjacent_find(channels, {}, &ExrChannel::name) != channels.end()) {
    throw Corrupt(formats::kExr, "two of its channels have one name");
  }
  return channels;
}

// Gives each channel its place: the colours first, then the others, and last alpha. Without plain
// R, G and B, the colours are those of a layer: the first that has alpha, or else the first.
ChannelLayout PlaceExrChannels(ExrPart& part) {
  std::vector<ExrChannel>& channels = part.channels;
  const auto has = [&](const std::string& name) {
    return std::ranges::binary_search(channels, name, {}, &ExrChannel::name);
  };
  const auto has_rgb = [&](const std::string& layer) {
    return has(layer + "R") && has(layer + "G") && has(layer + "B");
  };
  std::string layer;
  for (const ExrChannel& channel : channels) {
    if (has_rgb("") || has("Y")) break;
    const std::string other = channel.name.substr(0, channel.name.rfind('.') + 1);
    if (has_rgb(other) && (layer.empty() || (has(other + "A") && !has(layer + "A")))) layer = other;
  }
  std::vector<std::string> colours;
  if (has_rgb(layer)) {
    colours = {layer + "R", layer + "G", layer + "B"};
  } else {
    layer.clear();
    part.chroma = has("Y") && has("RY") && has("BY");
    if (has("Y"))
      colours =
          part.chroma ? std::vector<std::string>{"RY", "Y", "BY"} : std::vector<std::string>{"Y"};
  }
  const bool alpha = !colours.empty() && has(layer + "A");
  auto next = static_cast<int>(colours.size());
  for (ExrChannel& channel : channels) {
    const auto colour = std::ranges::find(colours, channel.name);
    if (colour != colours.end()) {
      channel.place = static_cast<int>(colour - colours.begin());
    } else {
      channel.place =
          alpha && channel.name == layer + "A" ? static_cast<int>(channels.size()) - 1 : next++;
    }
  }
  return {.colours = colours.size() == 3 ? 3 : 1,
          .alpha = alpha,
          .known_extras = next > (colours.size() == 3 ? 3 : 1)};
}

// Samples that are interpolated or converted have no stored type to keep.
SampleType KeptType(const ExrPart& part) {
  const SampleType first = part.channels.front().type;
  const bool alike = std::ranges::all_of(part.channels, [&](const ExrChannel& channel) {
    return channel.type == first && !channel.sparse();
  });
  return alike && !part.chroma ? first : SampleType::kF32;
}

ExrPart DescribeExrPart(ExrHeader header, bool keep_type) {
  if (ExrAttributeIn(header, "type").value.starts_with("deep")) {
    throw Unsupported(formats::kExr, "deep pixels");
  }
  if (!header.contains("dataWindow")) throw Corrupt(formats::kExr, "it lacks its size");
  const ExrWindow window = ExrWindow::Of(header["dataWindow"]);
  Shape shape = CheckedShape(formats::kExr, window.width, window.height, 1, SampleType::kF32);
  ExrPart part{.channels = ReadExrChannels(header["channels"].value, window)};
  shape =
      CheckedShape(formats::kExr, shape.width, shape.height, std::ssize(part.channels), shape.type);
  // The library counts bytes in an int.
  if (shape.bytes() > formats::kExrOutput.max_bytes)
    throw TooLarge(formats::kExr, shape.width, shape.height);
  part.page = {shape, PlaceExrChannels(part)};
  if (keep_type) part.page.shape.type = KeptType(part);
  part.page.premultiplied = part.page.layout.alpha;
  part.header = std::move(header);
  return part;
}

}  // namespace

std::vector<ExrPart> ReadExrParts(std::span<const std::byte> file, const ProbeOptions& options) {
  const std::uint32_t flags = FileView(file, formats::kExr).LittleEndian(4, 4);
  if ((flags & kExrDeep) != 0) throw Unsupported(formats::kExr, "deep pixels");
  std::string_view rest = AsText(file).substr(8);
  std::vector<ExrPart> parts;
  do {
    std::optional<ExrHeader> header = TakeExrHeader(rest);
    if (!header) throw CutShort(formats::kExr);
    if (header->empty() && !parts.empty()) break;
    options.CheckPageCount(parts.size() + 1);
    parts.push_back(DescribeExrPart(std::move(*header), options.keep_type));
  } while ((flags & kExrMultipart) != 0);
  return parts;
}

}  // namespace sluice::codecs
