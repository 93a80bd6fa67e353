#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "codecs/device_codec.h"
#include "codecs/jpeg/scan.h"

// Decodes JPEG into device memory, and encodes it from there. No CUDA type shows here. Every
// function throws Error.
namespace sluice::codecs {

struct ValidatedJpeg {
  std::span<const std::byte> file;  // Without what follows the picture.
  Decoded decoded;
};

// Checks that a GPU may decode the file: that it is of a kind which suits one, and has every block.
// If so, gives all that Decode would but the pixels. If not, Decode on the CPU takes the file, or
// names its fault.
std::optional<ValidatedJpeg> ValidateJpeg(std::span<const std::byte> file,
                                          const SegmentWalker& walk);

// As Encode for one page, with another encoder: `compress` gives a JFIF file of the pixels as they
// lie, which are u8 without alpha. Nothing where the picture would have to be turned upright.
std::optional<Encoded> EncodeJpegWith(const Metadata& metadata, const ImageChange& change,
                                      const Strip& strip,
                                      const std::function<std::vector<std::uint8_t>()>& compress);

// For one thread.
class JpegCompressor {
 public:
  virtual ~JpegCompressor() = default;

  // A JFIF file without metadata, from u8 pixels on the device: grey, or RGB as 4:2:0.
  virtual std::vector<std::uint8_t> Compress(ConstImageView pixels, int quality) = 0;
};

// What one GPU does for the JPEG codec. Thread-safe. It must outlive what it makes, each of which
// is for one thread.
class DeviceJpeg {
 public:
  virtual ~DeviceJpeg() = default;

  [[nodiscard]] virtual SegmentWalker MakeWalker() = 0;

  // The first of these calls loads and starts the library, which takes most of a second.
  [[nodiscard]] virtual DeviceCodecTraits Traits() = 0;
  [[nodiscard]] virtual std::unique_ptr<DeviceDecoder> MakeDecoder() = 0;
  [[nodiscard]] virtual std::unique_ptr<JpegCompressor> MakeCompressor() = 0;
};

std::unique_ptr<DeviceCodec> MakeJpegDeviceCodec(std::unique_ptr<DeviceJpeg> jpeg);

struct NvjpegOptions {
  int device = 0;
  bool hardware = true;  // Use the hardware decoder, where the card has one.
};

// Whether to try the hardware decoder of a GPU of this architecture. From sm_120 on, its batches
// have been reported to succeed with wrong pictures, which no check of the output could tell.
constexpr bool TrustsHardwareDecoder(int sm) { return sm < 120; }

// Defined in the target sluice_device_codecs.
std::unique_ptr<DeviceJpeg> MakeNvjpeg(const NvjpegOptions& options);

}  // namespace sluice::codecs
