#pragma once

#include <algorithm>
#include <atomic>
#include <semaphore>

#include "codecs/jpeg/device_jpeg.h"
#include "sluice/status.h"

namespace sluice::server {

// A GPU's JPEG codec that is really the CPU's. It fails on demand.
class FakeJpeg final : public codecs::DeviceJpeg {
 public:
  // An image of this width fails the batch that decodes it, or its own encoding.
  static constexpr int kUndecodableWidth = 601;
  static constexpr int kUnencodableWidth = 602;
  // These succeed, but leave all of the image unwritten, or a row of one block, or the file's end.
  static constexpr int kSkippedWidth = 603;
  static constexpr int kPartlySkippedWidth = 604;
  static constexpr int kPartlyEncodedWidth = 605;

  std::counting_semaphore<> started{0};  // Gains one as each batch reaches the decoder.
  std::counting_semaphore<> allowed{0};  // Each batch then takes one.
  std::atomic<int> largest_batch = 0;
  std::atomic<bool> fails_to_start = false;

  codecs::SegmentWalker MakeWalker() override {
    return [](const auto&...) { return std::vector<codecs::McuRun>(); };
  }
  codecs::DeviceCodecTraits Traits() override { return {.most_rounds = 8}; }
  std::unique_ptr<codecs::DeviceDecoder> MakeDecoder() override {
    FailIf(fails_to_start);
    return std::make_unique<Decoder>(*this);
  }
  std::unique_ptr<codecs::JpegCompressor> MakeCompressor() override {
    FailIf(fails_to_start);
    return std::make_unique<Encoder>();
  }

 private:
  static void FailIf(bool asked) {
    if (asked) throw Error(Reason::kDeviceFault, "as the test asked");
  }

  class Decoder final : public codecs::DeviceDecoder {
   public:
    explicit Decoder(FakeJpeg& jpeg) : jpeg_(jpeg) {}

    void Decode(std::span<const codecs::DeviceDecoding> batch) override {
      jpeg_.started.release();
      jpeg_.allowed.acquire();
      jpeg_.largest_batch = std::max<int>(jpeg_.largest_batch, std::ssize(batch));
      for (const auto& [file, pages] : batch) {
        const ImageView& pixels = pages.front();
        FailIf(pixels.shape.width == kUndecodableWidth);
        if (pixels.shape.width == kSkippedWidth) continue;
        const std::span block(pixels.data + pixels.shape.bytes() / 2 + 1, 24);
        const std::vector before(block.begin(), block.end());
        codecs::Page page{pixels};
        codecs::Decode(file, codecs::Probe(file), {&page, 1});
        if (pixels.shape.width == kPartlySkippedWidth) std::ranges::copy(before, block.begin());
      }
    }

   private:
    FakeJpeg& jpeg_;
  };

  class Encoder final : public codecs::JpegCompressor {
    std::vector<std::uint8_t> Compress(ConstImageView pixels, int quality) override {
      FailIf(pixels.shape.width == kUnencodableWidth);
      std::vector copy(pixels.data, pixels.data + pixels.shape.bytes());
      const Shape& shape = pixels.shape;
      const codecs::ResultPage page{
          {copy.data(), shape}, {}, {shape, shape, ChannelLayout::Usual(shape.channels)}};
      std::vector<std::uint8_t> file = codecs::Encode({&page, 1}, {Format::kJpeg, quality}).bytes;
      if (shape.width == kPartlyEncodedWidth) std::fill(file.end() - 100, file.end(), 0);
      return file;
    }
  };
};

}  // namespace sluice::server
