#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <memory>
#include <utility>

#include "codecs/codec_table.h"
#include "codecs/exr/attributes.h"
#include "codecs/exr/library.h"
#include "codecs/exr/part.h"
#include "codecs/metadata/colour_space.h"
#include "codecs/support/file_view.h"
#include "common/base/arithmetic.h"
#include "common/formats/stored_sample.h"

namespace sluice::codecs {
namespace {

Chromaticities ChromaticitiesOf(const ExrHeader& header) {
  const ExrAttribute& stated = ExrAttributeIn(header, "chromaticities");
  Chromaticities chromaticities = kSrgbChromaticities;
  if (stated.value.size() != sizeof chromaticities) return chromaticities;
  for (std::size_t i = 0; i < chromaticities.size(); ++i) {
    chromaticities[i] = std::bit_cast<float>(stated.Word(i));
  }
  return chromaticities;
}

// The shares of red, green and blue in luminance, by Cramer's rule: those in which they make white.
std::array<double, 3> LuminanceShares(const Chromaticities& xy) {
  const auto area = [&](std::size_t a, std::size_t b, std::size_t c) {
    return (1.0 * xy[2 * b] - xy[2 * a]) * (xy[2 * c + 1] - xy[2 * a + 1]) -
           (1.0 * xy[2 * c] - xy[2 * a]) * (xy[2 * b + 1] - xy[2 * a + 1]);
  };
  const double whole = area(0, 1, 2) * xy[7];
  return {area(3, 1, 2) * xy[1] / whole, area(0, 3, 2) * xy[3] / whole,
          area(0, 1, 3) * xy[5] / whole};
}

// RY is (R - Y) / Y, and BY likewise.
void ChromaToRgb(ImageView pixels, const Chromaticities& chromaticities) {
  const auto [red, green, blue] = LuminanceShares(chromaticities);
  auto* pixel = reinterpret_cast<float*>(pixels.data);
  for (std::size_t left = pixels.shape.pixels(); left > 0; --left, pixel += pixels.shape.channels) {
    const float luminance = pixel[1];
    pixel[0] = (pixel[0] + 1) * luminance;
    pixel[2] = (pixel[2] + 1) * luminance;
    pixel[1] = ToFloat((luminance - red * pixel[0] - blue * pixel[2]) / green);
  }
}

// Interpolates linearly between a sparse channel's samples, of which the first is at the first
// pixel.
void SpreadExrSamples(const std::vector<float>& samples, const ExrChannel& channel,
                      ImageView pixels) {
  const Shape& shape = pixels.shape;
  const std::size_t across = shape.width / channel.step_x;
  const std::size_t down = shape.height / channel.step_y;
  const auto between = [](int position, int step, std::size_t count, const auto& at) {
    const std::size_t first = position / step;
    if (position % step == 0 || first + 1 == count) return at(first);
    return std::lerp(at(first), at(first + 1),
                     static_cast<float>(position % step) / static_cast<float>(step));
  };
  float* out = reinterpret_cast<float*>(pixels.data) + channel.place;
  for (int y = 0; y < shape.height; ++y) {
    for (int x = 0; x < shape.width; ++x, out += shape.channels) {
      *out = between(y, channel.step_y, down, [&](std::size_t row) {
        return between(x, channel.step_x, across,
                       [&](std::size_t i) { return samples[row * across + i]; });
      });
    }
  }
}

class ExrPartReader {
 public:
  ExrPartReader(const ExrContext& context, int index, const ExrPart& part, ImageView pixels)
      : context_(context),
        index_(index),
        part_(part),
        pixels_(pixels),
        sparse_(part.channels.size()) {
    exr_attr_box2i_t box{};
    context.Check(Exr().exr_get_data_window(context.get(), index, &box));
    top_ = box.min.y;
    exr_storage_t storage{};
    context.Check(Exr().exr_get_storage(context.get(), index, &storage));
    tiled_ = storage == EXR_STORAGE_TILED;
    chunk_width_ = pixels.shape.width;
    context.Check(
        tiled_ ? Exr().exr_get_tile_sizes(context.get(), index, 0, 0, &chunk_width_, &chunk_height_)
               : Exr().exr_get_scanlines_per_chunk(context.get(), index, &chunk_height_));
    Require(chunk_width_ > 0 && chunk_height_ > 0 &&
            std::int64_t{box.max.y} - box.min.y + 1 == pixels.shape.height &&
            std::int64_t{box.max.x} - box.min.x + 1 == pixels.shape.width);
    for (std::size_t i = 0; i < sparse_.size(); ++i) {
      const ExrChannel& channel = part.channels[i];
      if (channel.sparse())
        sparse_[i].resize(pixels.shape.pixels() / channel.step_x / channel.step_y);
    }
  }

  [[nodiscard]] bool has_mipmaps() const {
    std::int32_t across = 1;
    std::int32_t down = 1;
    if (tiled_) context_.Check(Exr().exr_get_tile_levels(context_.get(), index_, &across, &down));
    return across > 1 || down > 1;
  }

  void Read(const Control& control) {
    const auto across =
        static_cast<std::size_t>(DivideUp<std::int64_t>(pixels_.shape.width, chunk_width_));
    const auto down =
        static_cast<std::size_t>(DivideUp<std::int64_t>(pixels_.shape.height, chunk_height_));
    ForEachPart(control, across * down, [&](std::size_t chunk) {
      ReadChunk(static_cast<int>(chunk % across), static_cast<int>(chunk / across));
    });
    for (std::size_t i = 0; i < sparse_.size(); ++i) {
      ThrowIfCancelled(control);
      if (!sparse_[i].empty()) SpreadExrSamples(sparse_[i], part_.channels[i], pixels_);
    }
    if (part_.chroma) ChromaToRgb(pixels_, ChromaticitiesOf(part_.header));
  }

 private:
  // The library has read the header too, and must have found the same in it.
  static void Require(bool agrees) {
    if (!agrees) throw Corrupt(formats::kExr, "its header contradicts itself");
  }

  void ReadChunk(int column, int row) {
    const int x = column * chunk_width_;
    const int y = row * chunk_height_;
    exr_chunk_info_t chunk{};
    context_.Check(
        tiled_ ? Exr().exr_read_tile_chunk_info(context_.get(), index_, column, row, 0, 0, &chunk)
               : Exr().exr_read_scanline_chunk_info(context_.get(), index_, top_ + y, &chunk));
    // The library would leave the pixels of a chunk that is too short as they are.
    if (chunk.packed_size == 0 ||
        (chunk.compression == EXR_COMPRESSION_NONE && chunk.packed_size != chunk.unpacked_size)) {
      if (chunk.unpacked_size > 0) throw Corrupt(formats::kExr, "its pixel data is incomplete");
    }
    exr_decode_pipeline_t pipeline = EXR_DECODE_PIPELINE_INITIALIZER;
    const auto destroy = [&](exr_decode_pipeline_t* it) {
      Exr().exr_decoding_destroy(context_.get(), it);
    };
    const std::unique_ptr<exr_decode_pipeline_t, decltype(destroy)> owner(&pipeline, destroy);
    context_.Check(Exr().exr_decoding_initialize(context_.get(), index_, &chunk, &pipeline));
    Require(pipeline.channel_count == std::ssize(part_.channels));
    for (std::size_t i = 0; i < part_.channels.size(); ++i) Aim(i, x, y, pipeline.channels[i]);
    context_.Check(Exr().exr_decoding_choose_default_routines(context_.get(), index_, &pipeline));
    context_.Check(Exr().exr_decoding_run(context_.get(), index_, &pipeline));
  }

  // Says where a channel's samples go, for the chunk that begins at the pixel `x`, `y`.
  void Aim(std::size_t index, int x, int y, exr_coding_channel_info_t& target) {
    const ExrChannel& channel = part_.channels[index];
    const Shape& shape = pixels_.shape;
    const std::size_t width = shape.width / channel.step_x;
    const std::size_t row = DivideUp<std::int64_t>(y, channel.step_y);
    Require(target.channel_name == channel.name &&
            x + target.width <= static_cast<std::int64_t>(width) &&
            row + target.height <= static_cast<std::size_t>(shape.height / channel.step_y));
    const std::size_t bytes = SampleBytes(shape.type);
    const std::size_t step = channel.sparse() ? bytes : PixelBytes(shape);
    std::byte* first = channel.sparse() ? reinterpret_cast<std::byte*>(sparse_[index].data())
                                        : pixels_.data + channel.place * bytes;
    target.decode_to_ptr = reinterpret_cast<std::uint8_t*>(first + (row * width + x) * step);
    target.user_data_type = ExrTypeOf(shape.type);
    target.user_bytes_per_element = static_cast<std::int16_t>(bytes);
    target.user_pixel_stride = static_cast<std::int32_t>(step);
    target.user_line_stride = static_cast<std::int32_t>(width * step);
  }

  const ExrContext& context_;
  int index_;
  const ExrPart& part_;
  ImageView pixels_;
  std::vector<std::vector<float>> sparse_;  // For each channel that is.
  bool tiled_ = false;
  int top_ = 0;
  std::int32_t chunk_width_ = 0;
  std::int32_t chunk_height_ = 0;
};

Metadata ExrMetadata(const ExrPart& part) {
  const auto native = std::make_shared<ExrAttributes>();
  native->header = part.header;
  for (const char* name :
       {"acesImageContainerFlag", "channels", "chunkCount", "compression", "dwaCompressionLevel",
        "lineOrder", "preview", "tiles", "type", "version"}) {
    native->header.erase(name);
  }
  native->channels.resize(part.channels.size());
  for (const ExrChannel& channel : part.channels) native->channels[channel.place] = channel.name;
  if (part.chroma) std::ranges::copy(std::array{"R", "G", "B"}, native->channels.begin());
  for (const ExrChannel& channel : part.channels) {
    if (channel.type == SampleType::kF16) native->halves.insert(native->channels[channel.place]);
  }
  // The methods after PIZ are lossy, but for the latest, which few programs read.
  const std::uint32_t compression = ExrAttributeIn(part.header, "compression").Word(0);
  if (compression <= EXR_COMPRESSION_PIZ) native->compression = compression;

  Metadata metadata{.lossless = true, .native = native};
  if (const int colours = part.page.layout.colours; colours == 3 || native->channels[0] == "Y") {
    metadata.icc = ProfileOf(colours, ChromaticitiesOf(part.header), /*gamma=*/1);
    metadata.implied_profile = true;
  }
  const float aspect =
      std::bit_cast<float>(ExrAttributeIn(part.header, "pixelAspectRatio").Word(0));
  const float density = std::bit_cast<float>(ExrAttributeIn(part.header, "xDensity").Word(0));
  const double across = std::isnormal(density) ? density : 1;
  if (std::isnormal(aspect))
    metadata.resolution = {across, across * aspect, std::isnormal(density)};
  return metadata;
}

FileInfo ProbeExr(std::span<const std::byte> file, const ProbeOptions& options) {
  FileInfo info;
  for (const ExrPart& part : ReadExrParts(file, options)) info.pages.push_back(part.page);
  return info;
}

Warnings DecodeExr(std::span<const std::byte> file, std::span<Page> pages, const Control& control) {
  const bool keep_type = std::ranges::any_of(pages, KeepsType, &Page::pixels);
  const std::vector<ExrPart> parts = ReadExrParts(file, {.keep_type = keep_type});
  const ExrContext context(AsText(file));
  Warnings warnings;
  for (int i = 0; i < std::ssize(pages); ++i) {
    const ExrPart& part = parts.at(i);
    CheckBuffer(pages[i].pixels, part.page.shape);
    ExrPartReader reader(context, i, part, pages[i].pixels);
    reader.Read(control);
    pages[i].metadata = ExrMetadata(part);
    if (reader.has_mipmaps()) {
      WarnOnce(warnings, "the OpenEXR's mipmaps were dropped: only the full size is read");
    }
    if (part.page.shape.type == SampleType::kF32 &&
        std::ranges::count(part.channels, SampleType::kU32, &ExrChannel::type) > 0) {
      WarnOnce(warnings, StoredSample{.bytes = 4}.LostDigitsWarning());
    }
  }
  return warnings;
}

}  // namespace

const FormatReader kExrReader{ProbeExr, DecodeExr};

}  // namespace sluice::codecs
