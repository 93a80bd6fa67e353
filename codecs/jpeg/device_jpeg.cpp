// JPEG's side of DeviceCodec: which files suit a GPU, their validation, and their metadata.

#include "codecs/jpeg/device_jpeg.h"

#include <algorithm>
#include <utility>

#include "common/formats/format_table.h"
#include "sluice/status.h"

namespace sluice::codecs {
namespace {

// Below this the calls to the driver cost about as much as the CPU's codec. On slivers nvJPEG also
// strays far from libjpeg.
constexpr std::size_t kLeastDevicePixels = std::size_t{512} * 512;
constexpr int kLeastDeviceSide = 16;
constexpr int kLargestDeviceSide = 16384;  // Of the hardware decoder.

bool SuitsDevice(const Shape& shape) {
  const auto [shorter, longer] = std::minmax(shape.width, shape.height);
  return shape.pixels() >= kLeastDevicePixels && shorter >= kLeastDeviceSide &&
         longer <= kLargestDeviceSide;
}

// The markers for the start and the end of an image.
bool HasJpegEnds(std::span<const std::uint8_t> file) {
  return file.size() > 4 && file[0] == 0xFF && file[1] == 0xD8 && file[file.size() - 2] == 0xFF &&
         file.back() == 0xD9;
}

class JpegDeviceParser final : public DeviceParser {
 public:
  explicit JpegDeviceParser(SegmentWalker walker) : walker_(std::move(walker)) {}

  std::optional<ParsedFile> Parse(std::span<const std::byte> file) override {
    std::optional<ValidatedJpeg> valid = ValidateJpeg(file, walker_);
    if (!valid) return std::nullopt;
    ParsedFile parsed{.file = valid->file, .warnings = std::move(valid->decoded.warnings)};
    parsed.metadata.push_back(std::move(valid->decoded.metadata));
    return parsed;
  }

 private:
  SegmentWalker walker_;
};

class JpegDeviceEncoder final : public DeviceEncoder {
 public:
  explicit JpegDeviceEncoder(std::unique_ptr<JpegCompressor> compressor)
      : compressor_(std::move(compressor)) {}

  std::optional<Encoded> Encode(std::span<const ResultPage> pages,
                                const EncodeOptions& options) override {
    const ResultPage& page = pages.front();
    return EncodeJpegWith(page.metadata, page.change, options.strip, [&] {
      std::vector<std::uint8_t> file =
          compressor_->Compress(page.pixels, options.quality.value_or(kDefaultQuality));
      if (!HasJpegEnds(file)) throw Error(Reason::kDeviceFault, "the GPU wrote no whole JPEG");
      return file;
    });
  }

 private:
  std::unique_ptr<JpegCompressor> compressor_;
};

class JpegDeviceCodec final : public DeviceCodec {
 public:
  explicit JpegDeviceCodec(std::unique_ptr<DeviceJpeg> jpeg) : jpeg_(std::move(jpeg)) {}

  [[nodiscard]] const FormatInfo& format() const override { return formats::kJpeg; }

  [[nodiscard]] bool CanDecode(const FileInfo& file) const override {
    return file.device_decodable && SuitsDevice(file.pages.front().shape);
  }

  [[nodiscard]] bool CanEncode(std::span<const Shape> pages,
                               const EncodeOptions& options) const override {
    const Shape& shape = pages.front();
    return !options.progressive && SuitsDevice(shape) &&
           (shape.channels == 1 ||
            (shape.channels == 3 && options.subsampling == Subsampling::k420));
  }

  DeviceCodecTraits Traits() override { return jpeg_->Traits(); }
  std::unique_ptr<DeviceParser> MakeParser() override {
    return std::make_unique<JpegDeviceParser>(jpeg_->MakeWalker());
  }
  std::unique_ptr<DeviceDecoder> MakeDecoder() override { return jpeg_->MakeDecoder(); }
  std::unique_ptr<DeviceEncoder> MakeEncoder() override {
    return std::make_unique<JpegDeviceEncoder>(jpeg_->MakeCompressor());
  }

 private:
  std::unique_ptr<DeviceJpeg> jpeg_;
};

}  // namespace

std::unique_ptr<DeviceCodec> MakeJpegDeviceCodec(std::unique_ptr<DeviceJpeg> jpeg) {
  return std::make_unique<JpegDeviceCodec>(std::move(jpeg));
}

}  // namespace sluice::codecs
