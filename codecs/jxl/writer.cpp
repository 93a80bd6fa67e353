#include <algorithm>
#include <cmath>
#include <format>
#include <memory>
#include <new>
#include <string>

#include "codecs/codec_table.h"
#include "codecs/jxl/coding.h"
#include "codecs/jxl/library.h"
#include "codecs/support/animation.h"
#include "codecs/support/file_view.h"
#include "codecs/support/pixels.h"

namespace sluice::codecs {
namespace {

class JxlWriter {
 public:
  explicit JxlWriter(const Control& control)
      : runner_(control), encoder_(Jxl().JxlEncoderCreate(nullptr), Jxl().JxlEncoderDestroy) {
    if (!encoder_) throw std::bad_alloc();
    Check(Jxl().JxlEncoderSetParallelRunner(get(), JxlRunner::Run, &runner_));
    Check(Jxl().JxlEncoderUseContainer(get(), JXL_TRUE));
  }

  void Describe(const Page& page, bool lossless, bool animated) {
    const Shape& shape = page.pixels.shape;
    const auto& coding = page.metadata.NativeAs<JxlCoding>();
    JxlBasicInfo info;
    Jxl().JxlEncoderInitBasicInfo(&info);
    info.xsize = shape.width;
    info.ysize = shape.height;
    info.bits_per_sample =
        shape.type == SampleType::kU16 ? coding.bits : 8 * SampleBytes(shape.type);
    info.exponent_bits_per_sample = shape.type == SampleType::kF32 ? 8 : 0;
    if (shape.type == SampleType::kF16) info.exponent_bits_per_sample = kHalfExponentBits;
    info.num_color_channels = IsGrey(shape) ? 1 : 3;
    if (HasAlpha(shape)) {
      info.num_extra_channels = 1;
      info.alpha_bits = info.bits_per_sample;
      info.alpha_exponent_bits = info.exponent_bits_per_sample;
    }
    info.uses_original_profile = lossless ? JXL_TRUE : JXL_FALSE;
    info.intensity_target = coding.peak_nits;
    info.orientation = static_cast<JxlOrientation>(page.metadata.orientation);
    info.have_animation = animated ? JXL_TRUE : JXL_FALSE;
    info.animation = {
        .tps_numerator = 1000, .tps_denominator = 1, .num_loops = TimingOf(page).plays};
    Check(Jxl().JxlEncoderSetBasicInfo(get(), &info));
  }

  // Returns false where libjxl cannot use the page's profile.
  bool SetColours(const Page& page) {
    const std::vector<std::uint8_t>& icc = page.metadata.icc;
    if (!icc.empty()) {
      return Jxl().JxlEncoderSetICCProfile(get(), icc.data(), icc.size()) == JXL_ENC_SUCCESS;
    }
    JxlColorEncoding colours;
    Jxl().JxlColorEncodingSetToSRGB(&colours, JXL_FALSE);
    colours = page.metadata.NativeAs<JxlCoding>().colours.value_or(colours);
    if (colours.color_space != JXL_COLOR_SPACE_RGB) colours.primaries = JXL_PRIMARIES_SRGB;
    colours.color_space = IsGrey(page.pixels.shape) ? JXL_COLOR_SPACE_GRAY : JXL_COLOR_SPACE_RGB;
    Check(Jxl().JxlEncoderSetColorEncoding(get(), &colours));
    return true;
  }

  void AddBox(const char* type, std::string content, const std::vector<std::uint8_t>& block) {
    if (block.empty()) return;
    content += AsText(block);
    Check(Jxl().JxlEncoderUseBoxes(get()));
    Check(Jxl().JxlEncoderAddBox(get(), type, reinterpret_cast<const std::uint8_t*>(content.data()),
                                 content.size(), JXL_FALSE));
  }

  // Without a quality it is lossless.
  void AddFrame(ConstImageView pixels, std::optional<int> quality, std::int64_t milliseconds) {
    JxlEncoderFrameSettings* settings = Jxl().JxlEncoderFrameSettingsCreate(get(), nullptr);
    if (settings == nullptr) throw std::bad_alloc();
    // Higher efforts take several times as long, for a few per cent of the size.
    Check(Jxl().JxlEncoderFrameSettingsSetOption(settings, JXL_ENC_FRAME_SETTING_EFFORT, 3));
    Check(quality ? Jxl().JxlEncoderSetFrameDistance(
                        settings, Jxl().JxlEncoderDistanceFromQuality(static_cast<float>(*quality)))
                  : Jxl().JxlEncoderSetFrameLossless(settings, JXL_TRUE));
    if (HasAlpha(pixels.shape)) Check(Jxl().JxlEncoderSetExtraChannelDistance(settings, 0, 0));
    JxlFrameHeader header;
    Jxl().JxlEncoderInitFrameHeader(&header);
    header.duration = std::min<std::int64_t>(milliseconds, UINT32_MAX - 1);
    Check(Jxl().JxlEncoderSetFrameHeader(settings, &header));
    const JxlPixelFormat format = JxlFormatOf(pixels.shape);
    Check(Jxl().JxlEncoderAddImageFrame(settings, &format, pixels.data, pixels.shape.bytes()));
  }

  // Encodes what has been added.
  void Flush(bool last, std::vector<std::uint8_t>& file) {
    if (last) Jxl().JxlEncoderCloseInput(get());
    JxlEncoderStatus status = JXL_ENC_NEED_MORE_OUTPUT;
    while (status == JXL_ENC_NEED_MORE_OUTPUT) {
      std::size_t room = 256 << 10;
      file.resize(file.size() + room);
      std::uint8_t* next = &file[file.size() - room];
      status = Jxl().JxlEncoderProcessOutput(get(), &next, &room);
      file.resize(file.size() - room);
    }
    Check(status);
  }

 private:
  [[nodiscard]] JxlEncoder* get() const { return encoder_.get(); }

  void Check(JxlEncoderStatus status) const {
    if (status == JXL_ENC_SUCCESS) return;
    runner_.Rethrow();
    const JxlEncoderError error = Jxl().JxlEncoderGetError(get());
    if (error == JXL_ENC_ERR_OOM) throw std::bad_alloc();
    throw Error(Reason::kInternal, std::format("libjxl could not write the JPEG XL: error {}",
                                               static_cast<int>(error)));
  }

  JxlRunner runner_;
  std::unique_ptr<JxlEncoder, void (*)(JxlEncoder*)> encoder_;
};

// The lossy coding spreads a NaN over its block, and clips what is far from 0 to 1 on sRGB's curve.
bool SuitsLossyJxl(const Page& page) {
  const Shape& shape = page.pixels.shape;
  if (!IsFloat(shape.type)) return true;
  const FormatInfo* source = page.metadata.format;
  const float top = source != nullptr && OutputOf(source->default_output).linear ? 1000 : 2;
  const auto in_range = [&]<class Real>(Real /*type*/) {
    const std::span samples(reinterpret_cast<const Real*>(page.pixels.data), shape.samples());
    return std::ranges::all_of(samples,
                               [&](float sample) { return sample >= -0.5F && sample <= top; });
  };
  return shape.type == SampleType::kF16 ? in_range(HalfSample{}) : in_range(float{});
}

std::span<const HalfSample> HalvesOf(const Page& page) {
  return {reinterpret_cast<const HalfSample*>(page.pixels.data), page.pixels.shape.samples()};
}

// libjxl 0.11 writes the largest denormal halves wrongly, and reads NaN and infinity as numbers.
bool HasHalvesThatJxlSpoils(const Page& page) {
  return page.pixels.shape.type == SampleType::kF16 &&
         std::ranges::any_of(HalvesOf(page), [](float sample) {
           const float size = std::abs(sample);
           return !std::isfinite(size) || (size >= 0x1p-15F && size < 0x1p-14F);
         });
}

Encoded EncodeJxl(std::span<const Page> pages, const EncodeOptions& options,
                  const Control& control);

Encoded EncodeHalvesAsFloats(std::span<const Page> pages, const EncodeOptions& options,
                             const Control& control) {
  std::vector<Page> widened(pages.begin(), pages.end());
  std::vector<std::vector<float>> floats;
  for (Page& page : widened) {
    const std::span halves = HalvesOf(page);
    page.pixels.data =
        reinterpret_cast<std::byte*>(floats.emplace_back(halves.begin(), halves.end()).data());
    page.pixels.shape.type = SampleType::kF32;
  }
  Encoded encoded = EncodeJxl(widened, options, control);
  encoded.warnings.emplace_back(
      "the JPEG XL has f32 samples: its library would change some of these numbers as f16");
  return encoded;
}

Encoded EncodeJxl(std::span<const Page> pages, const EncodeOptions& options,
                  const Control& control) {
  const Page& first = pages.front();
  const bool forced = !IsLossless(first, options) && !std::ranges::all_of(pages, SuitsLossyJxl);
  const bool lossless = forced || IsLossless(first, options);
  if (lossless && std::ranges::any_of(pages, HasHalvesThatJxlSpoils)) {
    return EncodeHalvesAsFloats(pages, options, control);
  }
  const bool animated = pages.size() > 1;
  JxlWriter writer(control);
  writer.Describe(first, lossless, animated);
  if (!writer.SetColours(first)) {
    std::vector<Page> plain(pages.begin(), pages.end());
    plain.front().metadata.icc.clear();
    Encoded encoded = EncodeJxl(plain, options, control);
    encoded.warnings.emplace_back("the ICC profile was dropped: JPEG XL's encoder cannot use it");
    return encoded;
  }
  writer.AddBox("Exif", std::string(4, '\0'), first.metadata.exif);  // After its own offset.
  writer.AddBox("xml ", {}, first.metadata.xmp);

  Encoded encoded{.shape = first.pixels.shape};
  if (forced)
    encoded.warnings.emplace_back(
        "the JPEG XL is lossless: its lossy coding holds only floats of about 0 to 1");
  const std::optional<int> quality =
      lossless ? std::nullopt : std::optional(options.quality.value_or(kDefaultQuality));
  const std::vector<std::int64_t> starts = FrameStarts(pages);
  for (std::size_t i = 0; i < pages.size(); ++i) {
    ThrowIfCancelled(control);
    // A frame of no duration would be a layer of the next.
    writer.AddFrame(pages[i].pixels, quality,
                    std::max<std::int64_t>(starts[i + 1] - starts[i], animated ? 1 : 0));
    writer.Flush(i + 1 == pages.size(), encoded.bytes);
  }
  return encoded;
}

}  // namespace

const FormatWriter kJxlWriter{EncodeJxl};

}  // namespace sluice::codecs
