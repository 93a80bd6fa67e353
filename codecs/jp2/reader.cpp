#include <algorithm>
#include <cmath>
#include <type_traits>

#include "codecs/codec_table.h"
#include "codecs/jp2/layout.h"
#include "codecs/jp2/library.h"
#include "codecs/jp2/metadata.h"
#include "codecs/support/refusals.h"
#include "common/base/samples.h"
#include "common/base/text.h"
#include "common/formats/stored_sample.h"

namespace sluice::codecs {
namespace {

// OpenJPEG reads each tile just before it decodes it, so a read can end cancelled work.
struct Jp2Source {
  static Jp2Source& Of(void* self) { return *static_cast<Jp2Source*>(self); }

  static OPJ_SIZE_T Read(void* out, OPJ_SIZE_T count, void* self) {
    auto& [stream, control, at] = Of(self);
    if (at >= stream.size() || (control.cancelled && control.cancelled())) return -1;
    const std::size_t taken = stream.copy(static_cast<char*>(out), count, at);
    at += taken;
    return taken;
  }

  std::string_view stream;
  const Control& control;
  std::size_t at = 0;
};

Jp2Image DecodeJp2Stream(std::string_view stream, const Control& control) {
  Jp2Source source{stream, control};
  Jp2Coder coder(/*reads=*/true, &source);
  opj_codec_t* codec = coder.codec.get();
  opj_stream_t* in = coder.stream.get();
  Jp2().opj_stream_set_user_data_length(in, stream.size());
  Jp2().opj_stream_set_read_function(in, Jp2Source::Read);
  Jp2().opj_stream_set_skip_function(in, [](OPJ_OFF_T count, void* self) {
    Jp2Source::Of(self).at += count;
    return count;
  });
  Jp2().opj_stream_set_seek_function(in, [](OPJ_OFF_T place, void* self) -> OPJ_BOOL {
    Jp2Source::Of(self).at = place;
    return OPJ_TRUE;
  });
  opj_dparameters_t parameters;
  Jp2().opj_set_default_decoder_parameters(&parameters);
  opj_image_t* header = nullptr;
  const bool begun = Jp2().opj_setup_decoder(codec, &parameters) != 0 &&
                     Jp2().opj_read_header(in, codec, &header) != 0;
  Jp2Image image(header, Jp2().opj_image_destroy);
  if (begun && Jp2().opj_decode(codec, in, header) != 0 &&
      Jp2().opj_end_decompress(codec, in) != 0) {
    ThrowIfCancelled(control);
    return image;
  }
  ThrowIfCancelled(control);
  throw Corrupt(formats::kJp2,
                coder.fault.empty() ? "its pixel data is damaged" : Trim(coder.fault));
}

// The sample of a component that covers this pixel along one side.
std::size_t Jp2SampleAt(std::uint64_t pixel, std::uint32_t step, std::uint32_t first,
                        std::uint32_t count) {
  if (step == 1) return std::min<std::uint64_t>(pixel - first, count - 1);
  return std::min<std::uint64_t>(std::max<std::uint64_t>(pixel / step, first) - first, count - 1);
}

// What becomes the top of a channel's range.
double Jp2TopOf(const PageInfo& page) {
  return page.maximum != 0 ? page.maximum : MaskValue(page.shape.type);
}

template <class Sample>
void CopyJp2Channel(const opj_image_t& image, const Jp2Layout& layout, int index,
                    ImageView pixels) {
  const Shape& shape = pixels.shape;
  const Jp2Channel& channel = layout.channels[index];
  const opj_image_comp_t& plane = image.comps[channel.component];
  if (plane.data == nullptr || plane.w == 0 || plane.h == 0)
    throw Corrupt(formats::kJp2, "it lacks a component");
  const bool alpha = layout.page.layout.alpha && index == shape.channels - 1;
  const bool scaled = shape.type == SampleType::kU8 || (alpha && shape.type == SampleType::kU16);
  const double largest = std::ldexp(1, channel.bits - (channel.is_signed ? 1 : 0)) - 1;
  const double gain = scaled ? Jp2TopOf(layout.page) / std::max(largest, 1.0) : 1;
  Sample* out = reinterpret_cast<Sample*>(pixels.data) + index;
  for (std::uint64_t y = image.y0; y < image.y0 + std::uint64_t{1} * shape.height; ++y) {
    const std::int32_t* row = plane.data + Jp2SampleAt(y, plane.dy, plane.y0, plane.h) * plane.w;
    for (std::uint64_t x = image.x0; x < image.x0 + std::uint64_t{1} * shape.width;
         ++x, out += shape.channels) {
      std::int32_t value = row[Jp2SampleAt(x, plane.dx, plane.x0, plane.w)];
      if (!channel.palette.empty()) {
        value =
            channel.palette[std::clamp<std::int64_t>(value, 0, std::ssize(channel.palette) - 1)];
      }
      const double rounding = std::is_integral_v<Sample> ? 0.5 : 0;
      *out = gain == 1 ? static_cast<Sample>(value)
                       : static_cast<Sample>(std::max(value, 0) * gain + rounding);
    }
  }
}

template <class Sample>
void SyccToRgb(ImageView pixels, double top) {
  const auto level = [&](double value) {
    return static_cast<Sample>(std::round(std::clamp(value, 0.0, top)));
  };
  auto* pixel = reinterpret_cast<Sample*>(pixels.data);
  for (std::size_t left = pixels.shape.pixels(); left > 0; --left, pixel += pixels.shape.channels) {
    const double luma = pixel[0];
    const double blue = pixel[1] - (top + 1) / 2;
    const double red = pixel[2] - (top + 1) / 2;
    pixel[0] = level(luma + 1.402 * red);
    pixel[1] = level(luma - 0.344136 * blue - 0.714136 * red);
    pixel[2] = level(luma + 1.772 * blue);
  }
}

FileInfo ProbeJp2(std::span<const std::byte> file, const ProbeOptions& options) {
  return {.pages = {Jp2Layout(file, options.keep_type).page}};
}

Decoded DecodeJp2(std::span<const std::byte> file, ImageView pixels, const Control& control) {
  const Jp2Layout layout(file, KeepsType(pixels));
  CheckBuffer(pixels, layout.page.shape);
  const Jp2Image image = DecodeJp2Stream(layout.stream, control);
  if (std::cmp_not_equal(image->numcomps, layout.components))
    throw Corrupt(formats::kJp2, "it lacks a component");
  WithAnySampleType(pixels.shape.type, [&]<class Sample>(Sample /*tag*/) {
    for (int channel = 0; channel < pixels.shape.channels; ++channel) {
      ThrowIfCancelled(control);
      CopyJp2Channel<Sample>(*image, layout, channel, pixels);
    }
    if (layout.sycc) SyccToRgb<Sample>(pixels, Jp2TopOf(layout.page));
  });
  Decoded decoded = ReadJp2Metadata(layout);
  if (!KeepsType(pixels) && std::ranges::max(layout.channels, {}, &Jp2Channel::bits).bits > 24) {
    decoded.warnings.push_back(StoredSample{.bytes = 4}.LostDigitsWarning());
  }
  return decoded;
}

}  // namespace

const FormatReader kJp2Reader{ProbeJp2, DecodeOnlyPage<DecodeJp2>};

}  // namespace sluice::codecs
