#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "codecs/device_codec.h"

namespace sluice::codecs {

// The pages of one file, on the host.
struct HostPages {
  std::vector<Shape> shapes;
  std::vector<std::string> pixels;
  std::vector<Metadata> metadata;
  Warnings warnings;
};

// Throws as Probe and Decode.
HostPages DecodeOnCpu(std::string_view file);
std::string EncodeOnCpu(HostPages pages, const EncodeOptions& options);

// Uses the device codecs as a server does. Each buffer is allocated alone, and with just the size
// that was asked for, so that a sanitizer sees a kernel leave it.
class TestDevice {
 public:
  using Allocate = std::function<std::shared_ptr<std::byte[]>(std::size_t bytes)>;

  // With the kernels of sluice_emulated_codecs.
  TestDevice();
  TestDevice(std::unique_ptr<Queue> queue, Allocate allocate);

  // Both give nothing for what is left to the CPU. A batch is of one format.
  std::vector<std::optional<HostPages>> Decode(std::span<const std::string> files);
  std::vector<std::optional<std::string>> Encode(std::span<const HostPages> images,
                                                 const EncodeOptions& options,
                                                 std::size_t room_bytes = 0);

 private:
  std::span<std::byte> Take(std::size_t bytes);
  void EndBatch();

  std::unique_ptr<Queue> queue_;
  Allocate allocate_;
  std::vector<std::shared_ptr<std::byte[]>> buffers_;
};

}  // namespace sluice::codecs
