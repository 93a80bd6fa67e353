#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "codecs/codecs.h"

// A codec that keeps pixels in a GPU's memory. No CUDA type shows here. Whatever it declines, or
// throws for, goes to the CPU's codec, which names the file's fault if it has one.
namespace sluice::codecs {

// A file that a device may decode, and all that decoding gives besides pixels.
struct ParsedFile {
  std::span<const std::byte> file;  // The part of it that the decoder needs.
  std::vector<Metadata> metadata;   // For each page.
  Warnings warnings;
};

struct DeviceDecoding {
  std::span<const std::byte> file;  // As the parser returned it.
  std::vector<ImageView> pages;     // On the device.
};

// Each of these three is for one thread.

class DeviceParser {
 public:
  virtual ~DeviceParser() = default;

  // Reads the metadata, and checks what the decoder would take on trust. Nothing: it declines.
  virtual std::optional<ParsedFile> Parse(std::span<const std::byte> file) = 0;
};

class DeviceDecoder {
 public:
  virtual ~DeviceDecoder() = default;

  // The files' first pages have the same channels and type. Returns when every page is written,
  // which the server checks. An error need not say which file is at fault.
  virtual void Decode(std::span<const DeviceDecoding> batch) = 0;
};

class DeviceEncoder {
 public:
  virtual ~DeviceEncoder() = default;

  // As codecs::Encode, from pixels on the device, which it leaves unchanged. Nothing: it declines.
  virtual std::optional<Encoded> Encode(std::span<const ResultPage> pages,
                                        const EncodeOptions& options) = 0;
};

// How a codec is best fed.
struct DeviceCodecTraits {
  int parser_threads = 1;
  int decoder_threads = 1;
  int encoder_threads = 1;
  std::size_t round = 1;        // The files decoded at once. A batch is best a multiple of it.
  std::size_t most_rounds = 1;  // In a batch.
};

// One format on one GPU. Thread-safe. It must outlive what it makes.
class DeviceCodec {
 public:
  virtual ~DeviceCodec() = default;

  [[nodiscard]] virtual const FormatInfo& format() const = 0;

  // Whether a file in that format, or a result, is best coded here. Both are quick.
  [[nodiscard]] virtual bool CanDecode(const FileInfo& file) const = 0;
  [[nodiscard]] virtual bool CanEncode(std::span<const Shape> pages,
                                       const EncodeOptions& options) const = 0;

  // These are first called when an image needs them, and may then be slow. A throw turns the codec
  // off.
  [[nodiscard]] virtual DeviceCodecTraits Traits() = 0;
  [[nodiscard]] virtual std::unique_ptr<DeviceParser> MakeParser() = 0;
  [[nodiscard]] virtual std::unique_ptr<DeviceDecoder> MakeDecoder() = 0;
  [[nodiscard]] virtual std::unique_ptr<DeviceEncoder> MakeEncoder() = 0;
};

// Every device codec, for the GPU of this index. Defined in the target sluice_device_codecs.
std::vector<std::unique_ptr<DeviceCodec>> MakeDeviceCodecs(int device);

}  // namespace sluice::codecs
