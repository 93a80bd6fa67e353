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

// JPEG on a GPU, where the pixels stay. No CUDA type shows here. Everything throws Error.
namespace sluice::codecs {

struct VettedJpeg {
  std::span<const std::byte> file;  // Without what follows the picture.
  Decoded decoded;
};

// All that Decode gives but the pixels, where the file is a plain JPEG with every block in place.
// Nothing otherwise: then Decode has the verdict.
std::optional<VettedJpeg> VetJpeg(std::span<const std::byte> file, const StretchWalker& walk);

// As Encode for one page, with another encoder: `compress` gives a JFIF file of the pixels as they
// lie, which are u8 without alpha. Nothing where the picture would have to be turned upright.
std::optional<Encoded> EncodeJpegWith(const Metadata& metadata, const ImageChange& change,
                                      const Strip& strip,
                                      const std::function<std::vector<std::uint8_t>()>& compress);

struct DeviceDecoding {
  std::span<const std::byte> file;  // As VetJpeg returned it.
  ImageView pixels;                 // On the device.
};

// For one thread.
class DeviceDecoder {
 public:
  virtual ~DeviceDecoder() = default;

  // The images have the same number of channels. Returns when all are written; a throw does not
  // say which is at fault.
  virtual void Decode(std::span<const DeviceDecoding> batch) = 0;
};

// For one thread.
class DeviceEncoder {
 public:
  virtual ~DeviceEncoder() = default;

  // A JFIF file without metadata, from u8 pixels on the device: grey, or colour as 4:2:0.
  virtual std::vector<std::uint8_t> Encode(ConstImageView pixels, int quality) = 0;
};

// How a GPU's decoders are best fed.
struct DecoderTraits {
  int threads = 1;
  std::size_t round = 1;  // Images that are decoded side by side: a batch's last round may idle.
  std::size_t most_rounds = 1;
};

// One GPU. Thread-safe. It must outlive what it makes.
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

  // For one thread.
  [[nodiscard]] virtual StretchWalker MakeWalker() = 0;

  // The first of these calls loads and starts the library, which takes most of a second.
  [[nodiscard]] virtual DecoderTraits Traits() = 0;
  [[nodiscard]] virtual std::unique_ptr<DeviceDecoder> MakeDecoder() = 0;
  [[nodiscard]] virtual std::unique_ptr<DeviceEncoder> MakeEncoder() = 0;
};

struct NvjpegOptions {
  int device = 0;
  bool hardware = true;  // Use the hardware decoder, where the card has one.
};

// In the target sluice_nvjpeg.
std::unique_ptr<DeviceJpeg> MakeNvjpeg(const NvjpegOptions& options);

}  // namespace sluice::codecs
