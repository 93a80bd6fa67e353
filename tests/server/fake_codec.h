#pragma once

#include <algorithm>
#include <atomic>
#include <semaphore>

#include "codecs/codec.h"
#include "codecs/device_codec.h"
#include "sluice/status.h"

namespace sluice::server {

// A GPU's codec that is really the CPU's. It fails on demand.
class FakeCodec final : public codecs::DeviceCodec {
 public:
  // An image of this width fails the batch that decodes it, or the one that encodes it.
  static constexpr int kUndecodableWidth = 601;
  static constexpr int kUnencodableWidth = 602;
  // These succeed, but leave all of the image unwritten, or a row of one block.
  static constexpr int kSkippedWidth = 603;
  static constexpr int kPartlySkippedWidth = 604;
  // These are declined: by both sides once they see it, and for its scratch at admission.
  static constexpr int kDoubtedWidth = 605;
  static constexpr int kGreedyWidth = 606;

  explicit FakeCodec(Format format) : format_(InfoOf(format)) {}

  mutable std::counting_semaphore<> started{0};  // Gains one as each batch reaches the decoder.
  mutable std::counting_semaphore<> allowed{0};  // Each batch then takes one.
  mutable std::atomic<int> largest_batch = 0;

  const FormatInfo& format() const override { return format_; }

  std::optional<std::size_t> DecodingBytes(const codecs::FileInfo& info,
                                           std::size_t /*file_bytes*/) const override {
    return BytesFor(info.pages.front().shape);
  }
  std::optional<std::size_t> EncodingBytes(
      std::span<const Shape> pages, const codecs::EncodeOptions& /*options*/) const override {
    return BytesFor(pages.front());
  }

  std::vector<std::optional<codecs::DecodedFile>> Decode(
      codecs::Queue& /*queue*/, std::span<const codecs::DeviceDecoding> batch) const override {
    started.release();
    allowed.acquire();
    for (int seen = 0; seen < std::ssize(batch);) {
      if (largest_batch.compare_exchange_weak(seen, static_cast<int>(batch.size()))) break;
    }
    std::vector<std::optional<codecs::DecodedFile>> files;
    for (const codecs::DeviceDecoding& image : batch) files.push_back(DecodeOne(image));
    return files;
  }

  std::vector<std::optional<codecs::Encoded>> Encode(
      codecs::Queue& /*queue*/, std::span<const codecs::DeviceEncoding> batch) const override {
    std::vector<std::optional<codecs::Encoded>> files;
    for (const codecs::DeviceEncoding& image : batch) {
      const int width = image.pages.front().pixels.shape.width;
      FailIf(width == kUnencodableWidth);
      files.emplace_back();
      if (width == kDoubtedWidth) continue;
      files.back() = codecs::CodecOf(format_).writer->encode(image.pages, image.options, {});
    }
    return files;
  }

 private:
  static std::size_t BytesFor(const Shape& shape) {
    return shape.width == kGreedyWidth ? std::size_t{1} << 30 : 1000;
  }

  static void FailIf(bool asked) {
    if (asked) throw Error(Reason::kDeviceFault, "as the test asked");
  }

  static std::optional<codecs::DecodedFile> DecodeOne(const codecs::DeviceDecoding& image) {
    const ImageView& pixels = image.pages.front();
    FailIf(pixels.shape.width == kUndecodableWidth);
    if (pixels.shape.width == kDoubtedWidth) return std::nullopt;
    codecs::DecodedFile file{std::vector<codecs::Metadata>(image.pages.size())};
    if (pixels.shape.width == kSkippedWidth) return file;
    const std::span block(pixels.data + pixels.shape.bytes() / 2 + 1, 24);
    const std::vector before(block.begin(), block.end());
    std::vector<codecs::Page> pages;
    pages.reserve(image.pages.size());
    for (const ImageView& view : image.pages) pages.push_back({view});
    file.warnings = codecs::Decode(image.file, *image.info, pages);
    std::ranges::transform(pages, file.metadata.begin(), &codecs::Page::metadata);
    if (pixels.shape.width == kPartlySkippedWidth) std::ranges::copy(before, block.begin());
    return file;
  }

  const FormatInfo& format_;
};

}  // namespace sluice::server
