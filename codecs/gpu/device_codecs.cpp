// The list of device codecs, and what they share.

#include "codecs/codec.h"
#include "codecs/device_codec.h"
#include "codecs/jpeg/gpu/codec.h"
#include "codecs/png/gpu/codec.h"
#include "codecs/tiff/gpu/codec.h"
#include "sluice/status.h"

namespace sluice::codecs {

std::vector<const DeviceCodec*> DeviceCodecs() {
  return {&JpegDeviceCodec(), &PngDeviceCodec(), &TiffDeviceCodec()};
}

std::vector<std::optional<DecodedFile>> DecodeBatch(
    Queue& queue, std::span<const DeviceDecoding> batch,
    const std::function<std::optional<DecodedFile>(const DeviceDecoding&, std::uint32_t*)>& prepare,
    const std::function<void()>& run) {
  std::uint32_t* doubts = queue.Table(std::vector<std::uint32_t>(batch.size()));
  std::vector<std::optional<DecodedFile>> files(batch.size());
  for (std::size_t i = 0; i < batch.size(); ++i) {
    try {
      files[i] = prepare(batch[i], doubts + i);
    } catch (const Error& error) {
      if (Status{error.reason()}.retryable()) throw;  // Not the file's fault.
    }
  }
  run();
  const std::vector<std::uint32_t> doubted = queue.Fetch(doubts, batch.size());
  for (std::size_t i = 0; i < batch.size(); ++i) {
    std::optional<DecodedFile>& file = files[i];
    if (doubted[i] != 0) file.reset();
    if (!file) continue;
    for (std::size_t page = 0; page < file->metadata.size(); ++page) {
      CompleteMetadata(file->metadata[page], batch[i].info->pages[page]);
      file->metadata[page].format = batch[i].info->format;
    }
  }
  return files;
}

}  // namespace sluice::codecs
