#include "codecs/support/opencv.h"

#include <format>
#include <limits>
#include <mutex>
#include <new>
#include <opencv2/core/utils/logger.hpp>
#include <opencv2/imgcodecs.hpp>

#include "codecs/support/pixels.h"
#include "codecs/support/refusals.h"

namespace sluice::codecs {
namespace {

// Called on first use, not at start-up, as OpenCV then searches its folder for threading plug-ins,
// which can take 20 ms.
void SetUpOpenCv() {
  static std::once_flag once;
  std::call_once(once, [] {
    cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);
    cv::setNumThreads(1);
  });
}

cv::Mat AsMat(ImageView pixels) {
  const int depth = pixels.shape.type == SampleType::kU8 ? CV_8U : CV_16U;
  return {pixels.shape.height, pixels.shape.width, CV_MAKETYPE(depth, pixels.shape.channels),
          pixels.data};
}

// Asking for the probed channels leaves OpenCV no guess of its own, such as grey for an old BMP.
int ReadFlags(const Shape& shape) {
  if (HasAlpha(shape)) return cv::IMREAD_UNCHANGED;
  return (IsGrey(shape) ? cv::IMREAD_GRAYSCALE : cv::IMREAD_COLOR_BGR) | cv::IMREAD_ANYDEPTH |
         cv::IMREAD_IGNORE_ORIENTATION;
}

std::vector<std::uint8_t> EncodeMat(const cv::Mat& image, const FormatInfo& format,
                                    const Metadata& metadata, const std::vector<int>& parameters) {
  std::vector<int> kinds;
  std::vector<std::vector<std::uint8_t>> blocks;
  const auto attach = [&](int kind, const std::vector<std::uint8_t>& block) {
    if (block.empty()) return;
    kinds.push_back(kind);
    blocks.push_back(block);
  };
  attach(cv::IMAGE_METADATA_EXIF, metadata.exif);
  attach(cv::IMAGE_METADATA_XMP, metadata.xmp);
  attach(cv::IMAGE_METADATA_ICCP, metadata.icc);

  std::vector<std::uint8_t> file;
  if (!cv::imencodeWithMetadata(std::format(".{}", format.name), image, kinds, blocks, file,
                                parameters)) {
    throw Error(Reason::kInternal, std::format("OpenCV could not write the {}", format.title));
  }
  return file;
}

}  // namespace

void CheckOpenCvLimits(const FormatInfo& format, const Shape& shape, std::size_t file_bytes) {
  constexpr int kMaxSide = 1 << 20;
  constexpr std::size_t kMaxSamples = (1 << 30) - 1;
  if (shape.width > kMaxSide || shape.height > kMaxSide || shape.samples() > kMaxSamples ||
      file_bytes > std::numeric_limits<int>::max()) {
    throw TooLarge(format, shape.width, shape.height);
  }
}

void DecodeWithOpenCv(std::span<const std::byte> file, const FormatInfo& format, ImageView pixels) {
  SetUpOpenCv();
  const cv::_InputArray bytes(reinterpret_cast<const std::uint8_t*>(file.data()),
                              static_cast<int>(file.size()));
  cv::Mat target = AsMat(pixels);
  try {
    // OpenCV allocates another buffer where it finds another shape than the probe did.
    if (cv::imdecode(bytes, ReadFlags(pixels.shape), &target).ptr<std::byte>() != pixels.data) {
      throw Corrupt(format, "its pixel data is damaged or incomplete");
    }
  } catch (const cv::Exception& error) {
    if (error.code == cv::Error::StsNoMem) throw std::bad_alloc();
    throw Corrupt(format, error.err);
  }
  SwapRedAndBlue(pixels);
}

std::vector<std::uint8_t> EncodeWithOpenCv(const Page& page, const FormatInfo& format,
                                           const std::vector<int>& parameters) {
  SetUpOpenCv();
  ImageView pixels = page.pixels;
  std::vector<std::byte> widened;
  if (pixels.shape.channels == 2) {
    pixels = GreyAlphaToRgba(pixels, widened);
  } else {
    SwapRedAndBlue(pixels);
  }
  return EncodeMat(AsMat(pixels), format, page.metadata, parameters);
}

}  // namespace sluice::codecs
