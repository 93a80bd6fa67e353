#include <algorithm>
#include <array>
#include <memory>
#include <new>
#include <optional>

#include "codecs/avif/coding.h"
#include "codecs/avif/library.h"
#include "codecs/codec_table.h"
#include "codecs/metadata/colour_space.h"
#include "codecs/metadata/exif.h"
#include "codecs/metadata/trailer.h"
#include "codecs/support/animation.h"
#include "codecs/support/boxes.h"
#include "codecs/support/file_view.h"
#include "codecs/support/pixels.h"
#include "common/base/text.h"

namespace sluice::codecs {
namespace {

// The picture is turned to the left by quarters, and then perhaps mirrored about an axis.
int OrientationOf(const avifImage& image) {
  constexpr int kOrientations[4][3] = {{1, 4, 2}, {8, 5, 7}, {3, 2, 4}, {6, 7, 5}};
  const bool turned = (image.transformFlags & AVIF_TRANSFORM_IROT) != 0;
  const bool mirrored = (image.transformFlags & AVIF_TRANSFORM_IMIR) != 0;
  return kOrientations[turned ? image.irot.angle % 4 : 0][mirrored ? 1 + image.imir.axis % 2 : 0];
}

void ReadAvifColours(const avifImage& image, int colours, Metadata& metadata) {
  const auto coding = std::make_shared<AvifCoding>();
  metadata.native = coding;
  coding->bits = std::clamp<int>(static_cast<int>(image.depth), 10, 12);
  metadata.icc.assign(image.icc.data, image.icc.data + image.icc.size);
  if (!metadata.icc.empty()) return;
  coding->primaries = image.colorPrimaries;
  coding->curve = image.transferCharacteristics;
  const Cicp numbers{coding->primaries, coding->curve};
  const std::optional<double> gamma = numbers.gamma();
  coding->lacks_profile = !gamma;
  const Chromaticities chromaticities =
      colours == 3 ? numbers.chromaticities() : kSrgbChromaticities;
  if (!gamma || (gamma == kSrgbCurve && chromaticities == kSrgbChromaticities)) return;
  metadata.icc = ProfileOf(colours, chromaticities, *gamma);
  metadata.implied_profile = true;
}

class AvifReader {
 public:
  explicit AvifReader(std::span<const std::byte> file,
                      std::size_t most_pixels = std::size_t{AVIF_DEFAULT_IMAGE_SIZE_LIMIT})
      : file_(AsText(file)), decoder_(Avif().avifDecoderCreate(), Avif().avifDecoderDestroy) {
    if (!decoder_) throw std::bad_alloc();
    decoder_->strictFlags = AVIF_STRICT_DISABLED;
    decoder_->imageSizeLimit = std::min(most_pixels, std::size_t{AVIF_DEFAULT_IMAGE_SIZE_LIMIT});
    decoder_->imageDimensionLimit = 0;
    Check(Avif().avifDecoderSetIOMemory(
        decoder_.get(), reinterpret_cast<const std::uint8_t*>(file.data()), file.size()));
    Check(Avif().avifDecoderParse(decoder_.get()));
    const avifImage& image = *decoder_->image;
    stored_ = StoredShape(decoder_->alphaPresent != 0);
    avifCropRect aperture{};
    window_ = {0, 0, image.width, image.height};
    if ((image.transformFlags & AVIF_TRANSFORM_CLAP) != 0 &&
        Avif().avifCropRectFromCleanApertureBox(&aperture, &image.clap, image.width, image.height,
                                                nullptr) != 0) {
      window_ = aperture;
    }
  }

  [[nodiscard]] std::size_t frames() const { return decoder_->imageCount; }
  [[nodiscard]] std::size_t stored_pixels() const { return stored_.pixels(); }
  [[nodiscard]] std::uint32_t plays() const {
    return decoder_->repetitionCount < 0 ? 0 : decoder_->repetitionCount + 1U;
  }

  [[nodiscard]] FileInfo Describe() const {
    return OnePage(
        CheckedShape(formats::kAvif, window_.width, window_.height, stored_.channels, stored_.type),
        OrientationOf(*decoder_->image));
  }

  // Returns how long the frame is shown.
  double ReadFrame(ImageView pixels) {
    Check(Avif().avifDecoderNextImage(decoder_.get()));
    if (StoredShape(HasAlpha(stored_)) != stored_) {
      throw Corrupt(formats::kAvif, "its pixel data does not fit its header");
    }
    std::vector<std::byte> uncropped(pixels.shape == stored_ ? 0 : stored_.bytes());
    const ImageView whole{uncropped.empty() ? pixels.data : uncropped.data(), stored_};
    avifRGBImage view = AsAvifPixels(*decoder_->image, whole);
    Check(Avif().avifImageYUVToRGB(decoder_->image, &view));
    if (!uncropped.empty()) {
      CopyWindow(whole, static_cast<int>(window_.x), static_cast<int>(window_.y), pixels);
    }
    return 1000 * decoder_->imageTiming.duration;
  }

  [[nodiscard]] Decoded ReadMetadata() const {
    const avifImage& image = *decoder_->image;
    const auto text = [](const avifRWData& data) {
      return AsText(std::span(data.data, data.size));
    };
    Decoded decoded{
        .metadata = {.exif = ExifWithin(text(image.exif)),
                     .xmp = AsBytes(text(image.xmp)),
                     .lossless = image.matrixCoefficients == AVIF_MATRIX_COEFFICIENTS_IDENTITY}};
    auto& [metadata, warnings] = decoded;
    OverruleOrientation(metadata.exif, OrientationOf(image));
    ReadAvifColours(image, IsGrey(stored_) ? 1 : 3, metadata);
    if ((image.transformFlags & AVIF_TRANSFORM_PASP) != 0) {
      metadata.resolution = {1.0 * image.pasp.vSpacing, 1.0 * image.pasp.hSpacing, false};
    }
    if (image.gainMap != nullptr) warnings.emplace_back(kGainMapWarning);
    const std::string_view items = FindBox(file_, "meta");
    if (items.find("auxiliary:depth") != std::string_view::npos) {
      warnings.emplace_back("the depth map was dropped: only the main picture is read");
    }
    if (FindBox(file_, "uuid").starts_with("\xD8\xFE\xC3\xD6")) {
      warnings.emplace_back(kCredentialsWarning);
    }
    return decoded;
  }

 private:
  [[nodiscard]] Shape StoredShape(bool alpha) const {
    const avifImage& image = *decoder_->image;
    const int colours = image.yuvFormat == AVIF_PIXEL_FORMAT_YUV400 ? 1 : 3;
    return CheckedShape(formats::kAvif, image.width, image.height, colours + (alpha ? 1 : 0),
                        image.depth > 8 ? SampleType::kU16 : SampleType::kU8);
  }

  void Check(avifResult result) const {
    if (result == AVIF_RESULT_OK) return;
    if (result == AVIF_RESULT_OUT_OF_MEMORY) throw std::bad_alloc();
    const std::string_view detail = decoder_->diag.error;
    const std::string_view cause = detail.empty() ? Avif().avifResultToString(result) : detail;
    if (result == AVIF_RESULT_TRUNCATED_DATA || detail.ends_with("truncated data"))
      throw CutShort(formats::kAvif);
    if (detail.find("too large") != std::string_view::npos) {
      throw Error(Reason::kTooLarge, "an AVIF of over 16384x16384 pixels is too large to read");
    }
    if (result == AVIF_RESULT_NOT_IMPLEMENTED || result == AVIF_RESULT_REFORMAT_FAILED) {
      throw Unsupported(formats::kAvif, std::format("this coding ({})", Printable(cause)));
    }
    throw Corrupt(formats::kAvif, cause);
  }

  std::string_view file_;
  std::unique_ptr<avifDecoder, void (*)(avifDecoder*)> decoder_;
  Shape stored_;
  avifCropRect window_{};  // The part of the stored picture that is shown.
};

FileInfo ProbeAvif(std::span<const std::byte> file, const ProbeOptions& options) {
  const AvifReader reader(file);
  FileInfo info = reader.Describe();
  // The server's limits see only what is shown.
  if (reader.stored_pixels() > 16 * info.pages.front().shape.pixels() + (1 << 20)) {
    throw Unsupported(formats::kAvif, "a stored picture far larger than the shown one");
  }
  return WithFrames(std::move(info), reader.frames(), options);
}

Warnings DecodeAvif(std::span<const std::byte> file, std::span<Page> pages,
                    const Control& control) {
  // AV1's own header may claim any size, and a grid's tiles may reach past the picture.
  AvifReader reader(file, 4 * AvifReader(file).stored_pixels() + (1 << 20));
  CheckBuffer(pages.front().pixels, reader.Describe().pages.front().shape);
  std::vector<double> milliseconds;
  for (const Page& page : pages) {
    ThrowIfCancelled(control);
    milliseconds.push_back(reader.ReadFrame(page.pixels));
  }
  auto [metadata, warnings] = reader.ReadMetadata();
  pages.front().metadata = std::move(metadata);
  FinishFrames(pages, reader.frames(), milliseconds, reader.plays(), warnings);
  return warnings;
}

}  // namespace

const FormatReader kAvifReader{ProbeAvif, DecodeAvif};

}  // namespace sluice::codecs
