#include <algorithm>
#include <format>
#include <limits>
#include <memory>
#include <new>

#include "codecs/avif/coding.h"
#include "codecs/avif/library.h"
#include "codecs/codec_table.h"
#include "codecs/metadata/exif.h"
#include "codecs/support/animation.h"
#include "codecs/support/file_view.h"
#include "codecs/support/pixels.h"

namespace sluice::codecs {
namespace {

using AvifImage = std::unique_ptr<avifImage, void (*)(avifImage*)>;

void CheckAvifWritten(avifResult result) {
  if (result == AVIF_RESULT_OK) return;
  if (result == AVIF_RESULT_OUT_OF_MEMORY) throw std::bad_alloc();
  throw Error(Reason::kInternal, std::format("libavif could not write the AVIF: {}",
                                             Avif().avifResultToString(result)));
}

avifPixelFormat AvifLayoutOf(const Shape& shape, Subsampling subsampling, bool lossless) {
  if (IsGrey(shape)) return AVIF_PIXEL_FORMAT_YUV400;
  if (lossless || subsampling == Subsampling::k444) return AVIF_PIXEL_FORMAT_YUV444;
  return subsampling == Subsampling::k422 ? AVIF_PIXEL_FORMAT_YUV422 : AVIF_PIXEL_FORMAT_YUV420;
}

// An image that has the page's size and metadata, and no pixels yet.
AvifImage DescribeToAvif(const Page& page, const EncodeOptions& options, bool lossless) {
  const Shape& shape = page.pixels.shape;
  const Metadata& metadata = page.metadata;
  const auto& coding = metadata.NativeAs<AvifCoding>();
  const int deep = lossless && metadata.format != &formats::kAvif ? 12 : coding.bits;
  AvifImage image(
      Avif().avifImageCreate(shape.width, shape.height, shape.type == SampleType::kU8 ? 8 : deep,
                             AvifLayoutOf(shape, options.subsampling, lossless)),
      Avif().avifImageDestroy);
  if (!image) throw std::bad_alloc();
  image->matrixCoefficients = lossless && !IsGrey(shape) ? AVIF_MATRIX_COEFFICIENTS_IDENTITY
                                                         : AVIF_MATRIX_COEFFICIENTS_BT601;
  if (metadata.icc.empty()) {
    image->colorPrimaries = coding.primaries;
    image->transferCharacteristics = coding.curve;
  }
  const auto set = [&](auto setter, const std::vector<std::uint8_t>& block) {
    if (!block.empty()) CheckAvifWritten(setter(image.get(), block.data(), block.size()));
  };
  set(Avif().avifImageSetProfileICC, metadata.icc);
  set(Avif().avifImageSetMetadataXMP, metadata.xmp);
  set(Avif().avifImageSetMetadataExif, metadata.exif);  // This sets the orientation too.
  return image;
}

Encoded EncodeAvif(std::span<const Page> pages, const EncodeOptions& options,
                   const Control& control) {
  const Page& first = pages.front();
  // AVIF is chosen to be small, and a lossless one is larger than a PNG.
  const bool lossless =
      (options.quality || first.metadata.format == &formats::kAvif) && IsLossless(first, options);
  const std::unique_ptr<avifEncoder, void (*)(avifEncoder*)> encoder(Avif().avifEncoderCreate(),
                                                                     Avif().avifEncoderDestroy);
  if (!encoder) throw std::bad_alloc();
  encoder->speed = 8;
  encoder->quality = lossless ? AVIF_QUALITY_LOSSLESS : options.quality.value_or(kDefaultQuality);
  encoder->qualityAlpha = AVIF_QUALITY_LOSSLESS;
  encoder->timescale = 1000;
  const std::uint32_t plays = TimingOf(first).plays;
  encoder->repetitionCount =
      static_cast<int>(std::min<std::uint32_t>(plays, std::numeric_limits<int>::max())) - 1;
  // Otherwise an animation holds the time of its making, and no two runs give the same bytes.
  encoder->creationTime = encoder->modificationTime = 1;

  const AvifImage image = DescribeToAvif(first, options, lossless);
  const std::vector<std::int64_t> starts = FrameStarts(pages);
  for (std::size_t i = 0; i < pages.size(); ++i) {
    ThrowIfCancelled(control);
    if (first.metadata.maximum != 0) StretchToFullRange(pages[i].pixels, first.metadata.maximum);
    const avifRGBImage view = AsAvifPixels(*image, pages[i].pixels);
    CheckAvifWritten(Avif().avifImageRGBToYUV(image.get(), &view));
    CheckAvifWritten(Avif().avifEncoderAddImage(
        encoder.get(), image.get(), std::max<std::int64_t>(starts[i + 1] - starts[i], 1),
        pages.size() == 1 ? AVIF_ADD_IMAGE_FLAG_SINGLE : AVIF_ADD_IMAGE_FLAG_NONE));
  }
  avifRWData file{};
  const std::unique_ptr<avifRWData, void (*)(avifRWData*)> owner(&file, Avif().avifRWDataFree);
  CheckAvifWritten(Avif().avifEncoderFinish(encoder.get(), &file));

  Encoded encoded{{file.data, file.data + file.size}};
  // libavif leaves out an alpha that is opaque all over.
  encoded.shape = kAvifReader.probe(encoded.file(), {}).pages.front().shape;
  if (lossless && image->depth > 8 && first.metadata.format != &formats::kAvif) {
    encoded.warnings.emplace_back("the samples were scaled and rounded: AVIF has at most 12 bits");
  }
  return encoded;
}

// libavif refuses the whole picture over a block without a TIFF header.
void RestrictAvifMetadata(Metadata& metadata, Warnings& warnings) {
  if (metadata.exif.empty() || !ExifWithin(AsText(metadata.exif)).empty()) return;
  warnings.emplace_back("the EXIF was dropped: it is damaged");
  metadata.exif.clear();
}

}  // namespace

const FormatWriter kAvifWriter{EncodeAvif, RestrictAvifMetadata};

}  // namespace sluice::codecs
