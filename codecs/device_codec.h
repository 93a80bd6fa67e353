#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "codecs/codecs.h"
#include "codecs/gpu/queue.h"

// A codec that keeps pixels in a GPU's memory. Whatever it declines, doubts or throws for goes to
// the CPU's codec, which names the file's fault if it has one.
namespace sluice::codecs {

// Smaller images are as quick on the CPU, and larger ones would hold a small GPU for too long.
constexpr std::size_t kLeastDevicePixels = std::size_t{256} * 256;
constexpr std::size_t kMostDeviceBytes = std::size_t{256} << 20;

// In both of these, pixels and scratch are on the device, and start at a multiple of 256 bytes.

struct DeviceDecoding {
  std::span<const std::byte> file;
  const FileInfo* info = nullptr;
  std::vector<ImageView> pages;
  std::span<std::byte> scratch;
};

struct DeviceEncoding {
  std::vector<Page> pages;  // As a FormatWriter takes them.
  EncodeOptions options;
  std::span<std::byte> scratch;
  std::span<std::byte> room;  // Where the caller would like the file, on the host. May be empty.
};

// What decoding gives besides pixels.
struct DecodedFile {
  std::vector<Metadata> metadata;  // For each page.
  Warnings warnings;
};

// One format on any GPU. Thread-safe.
class DeviceCodec {
 public:
  virtual ~DeviceCodec() = default;

  [[nodiscard]] virtual const FormatInfo& format() const = 0;

  // Whether such a file is decoded sooner here than on the CPU, if it can be.
  [[nodiscard]] virtual bool Prefers(const FileInfo& /*info*/, std::size_t /*file_bytes*/) const {
    return true;
  }

  // Whether its results go from the GPU straight to the caller's room, so that pinning that pays.
  [[nodiscard]] virtual bool WritesInRoom() const { return false; }

  // The scratch that a file or a result needs, or nothing where it is left to the CPU. Both are
  // quick.
  [[nodiscard]] virtual std::optional<std::size_t> DecodingBytes(const FileInfo& info,
                                                                 std::size_t file_bytes) const = 0;
  [[nodiscard]] virtual std::optional<std::size_t> EncodingBytes(
      std::span<const Shape> pages, const EncodeOptions& options) const = 0;

  // Both answer for each of the batch, and with nothing for one that is left to the CPU. The caller
  // then resets the queue.
  [[nodiscard]] virtual std::vector<std::optional<DecodedFile>> Decode(
      Queue& queue, std::span<const DeviceDecoding> batch) const = 0;
  [[nodiscard]] virtual std::vector<std::optional<Encoded>> Encode(
      Queue& queue, std::span<const DeviceEncoding> batch) const = 0;
};

// Every one that there is.
std::vector<const DeviceCodec*> DeviceCodecs();

// The part of DeviceCodec::Decode that all formats share. `prepare` reads a file's headers, uploads
// it and adds its jobs, which set the word that it is given where they doubt the file. It gives
// nothing, or throws, before adding any for a file that it declines. `run` then queues the jobs.
std::vector<std::optional<DecodedFile>> DecodeBatch(
    Queue& queue, std::span<const DeviceDecoding> batch,
    const std::function<std::optional<DecodedFile>(const DeviceDecoding&, std::uint32_t*)>& prepare,
    const std::function<void()>& run);

}  // namespace sluice::codecs
