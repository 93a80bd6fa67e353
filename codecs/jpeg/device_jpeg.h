#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "codecs/codecs.h"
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

struct DeviceDecoding {
  std::span<const std::byte> file;  // As ValidateJpeg returned it.
  ImageView pixels;                 // On the device.
};

// Not thread-safe: each thread makes its own.
class DeviceDecoder {
 public:
  virtual ~DeviceDecoder() = default;

  // Decodes to grey or RGB. The images have the same number of channels. Returns when all are
  // written; an error does not say which is at fault.
  virtual void Decode(std::span<const DeviceDecoding> batch) = 0;
};

// Not thread-safe: each thread makes its own.
class DeviceEncoder {
 public:
  virtual ~DeviceEncoder() = default;

  // A JFIF file without metadata, from u8 pixels on the device: grey, or RGB as 4:2:0.
  virtual std::vector<std::uint8_t> Encode(ConstImageView pixels, int quality) = 0;
};

// How a GPU's decoders are best fed.
struct DecoderTraits {
  int threads = 1;
  std::size_t round = 1;        // The images decoded at once. A batch is best a multiple of it.
  std::size_t most_rounds = 1;  // In a batch.
};

// The JPEG codec of one GPU. Thread-safe. It must outlive what it makes.
class DeviceJpeg {
 public:
  virtual ~DeviceJpeg() = default;

  [[nodiscard]] virtual int device() const = 0;

  // Device memory, as much as is asked for or as the GPU can spare. Slow: allocate it once.
  struct Arena {
    std::shared_ptr<std::byte[]> memory;
    std::size_t bytes = 0;
  };
  [[nodiscard]] virtual Arena Allocate(std::size_t bytes) = 0;
  virtual void Download(ConstImageView pixels, std::byte* host) = 0;

  // The walker is for one thread.
  [[nodiscard]] virtual SegmentWalker MakeWalker() = 0;

  // The first of these calls loads and starts the library, which takes most of a second.
  [[nodiscard]] virtual DecoderTraits Traits() = 0;
  [[nodiscard]] virtual std::unique_ptr<DeviceDecoder> MakeDecoder() = 0;
  [[nodiscard]] virtual std::unique_ptr<DeviceEncoder> MakeEncoder() = 0;
};

struct NvjpegOptions {
  int device = 0;
  bool hardware = true;  // Use the hardware decoder, where the card has one.
};

// Defined in the target sluice_nvjpeg.
std::unique_ptr<DeviceJpeg> MakeNvjpeg(const NvjpegOptions& options);

}  // namespace sluice::codecs
