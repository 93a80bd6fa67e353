#include "tests/codecs/device/test_device.h"

#include <algorithm>
#include <utility>

#include "sluice/status.h"
#include "tests/codecs/device/host_queue.h"

namespace sluice::codecs {
namespace {

const DeviceCodec* DeviceCodecFor(const FormatInfo& format) {
  const std::vector<const DeviceCodec*> all = DeviceCodecs();
  const auto found = std::ranges::find(all, &format, [](auto* codec) { return &codec->format(); });
  return found != all.end() ? *found : nullptr;
}

std::optional<FileInfo> ProbeOrNothing(std::span<const std::byte> file) {
  try {
    return Probe(file);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::vector<ResultPage> AsResults(const HostPages& pages,
                                  const std::function<std::byte*(std::size_t page)>& pixels) {
  std::vector<ResultPage> results;
  for (std::size_t i = 0; i < pages.shapes.size(); ++i) {
    const Shape& shape = pages.shapes[i];
    const Metadata& metadata = pages.metadata[i];
    results.push_back({{pixels(i), shape}, metadata, {shape, shape, metadata.LayoutOf(shape)}});
  }
  return results;
}

}  // namespace

HostPages DecodeOnCpu(std::string_view file) {
  const std::span bytes = std::as_bytes(std::span(file));
  const FileInfo info = Probe(bytes);
  HostPages host;
  host.pixels.reserve(info.pages.size());
  std::vector<Page> pages;
  for (const PageInfo& page : info.pages) {
    host.shapes.push_back(page.shape);
    char* pixels = host.pixels.emplace_back(page.shape.bytes(), '\0').data();
    pages.push_back({{reinterpret_cast<std::byte*>(pixels), page.shape}});
  }
  host.warnings = Decode(bytes, info, pages);
  for (Page& page : pages) host.metadata.push_back(std::move(page.metadata));
  return host;
}

std::string EncodeOnCpu(HostPages pages, const EncodeOptions& options) {
  const auto pixels = [&](std::size_t page) {
    return reinterpret_cast<std::byte*>(pages.pixels[page].data());
  };
  const Encoded encoded = Encode(AsResults(pages, pixels), options);
  return {encoded.bytes.begin(), encoded.bytes.end()};
}

TestDevice::TestDevice() : TestDevice(std::make_unique<HostQueue>(), AllocateAsDevice) {}

TestDevice::TestDevice(std::unique_ptr<Queue> queue, Allocate allocate)
    : queue_(std::move(queue)), allocate_(std::move(allocate)) {}

std::span<std::byte> TestDevice::Take(std::size_t bytes) {
  return {buffers_.emplace_back(allocate_(bytes)).get(), bytes};
}

void TestDevice::EndBatch() {
  queue_->Reset();
  buffers_.clear();
}

std::vector<std::optional<HostPages>> TestDevice::Decode(std::span<const std::string> files) {
  const DeviceCodec* codec = nullptr;
  std::vector<FileInfo> infos;
  infos.reserve(files.size());
  std::vector<DeviceDecoding> batch;
  std::vector<std::size_t> places;
  for (const std::string& file : files) {
    const std::span bytes = std::as_bytes(std::span(file));
    std::optional<FileInfo> info = ProbeOrNothing(bytes);
    const DeviceCodec* own = info ? DeviceCodecFor(*info->format) : nullptr;
    if (!info || own == nullptr || (codec != nullptr && own != codec)) continue;
    codec = own;
    const std::optional<std::size_t> scratch = codec->DecodingBytes(*info, file.size());
    if (!scratch) continue;
    DeviceDecoding& image = batch.emplace_back(bytes, &infos.emplace_back(std::move(*info)));
    for (const PageInfo& page : image.info->pages) {
      image.pages.push_back({Take(page.shape.bytes()).data(), page.shape});
    }
    image.scratch = Take(*scratch);
    places.push_back(&file - files.data());
  }
  std::vector<std::optional<HostPages>> results(files.size());
  if (batch.empty()) return results;
  std::vector<std::optional<DecodedFile>> decoded = codec->Decode(*queue_, batch);
  for (std::size_t i = 0; i < batch.size(); ++i) {
    std::optional<DecodedFile>& file = decoded[i];
    if (!file) continue;
    HostPages& host = results[places[i]].emplace();
    host = {.metadata = std::move(file->metadata), .warnings = std::move(file->warnings)};
    host.pixels.reserve(batch[i].pages.size());
    for (const ImageView& page : batch[i].pages) {
      host.shapes.push_back(page.shape);
      std::string& pixels = host.pixels.emplace_back(page.shape.bytes(), '\0');
      queue_->Download(std::as_writable_bytes(std::span(pixels)), page.data);
    }
  }
  queue_->Wait();
  EndBatch();
  return results;
}

std::vector<std::optional<std::string>> TestDevice::Encode(std::span<const HostPages> images,
                                                           const EncodeOptions& options,
                                                           std::size_t room_bytes) {
  const DeviceCodec& codec = *DeviceCodecFor(InfoOf(options.format));
  std::vector rooms(images.size(), std::vector(room_bytes, std::byte{0x5A}));
  std::vector<DeviceEncoding> batch;
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < images.size(); ++i) {
    const std::optional<std::size_t> scratch = codec.EncodingBytes(images[i].shapes, options);
    if (!scratch) continue;
    const auto upload = [&](std::size_t page) {
      const std::span pixels = std::as_bytes(std::span(images[i].pixels[page]));
      std::byte* copy = Take(pixels.size()).data();
      queue_->Upload(copy, pixels);
      queue_->Flush();
      return copy;
    };
    Warnings warnings;
    std::vector<Page> pages = PrepareWithoutPixels(AsResults(images[i], upload), options, warnings);
    if (pages.empty()) continue;
    batch.push_back({std::move(pages), options, Take(*scratch), rooms[i]});
    places.push_back(i);
  }
  std::vector<std::optional<std::string>> files(images.size());
  const std::vector<std::optional<Encoded>> encoded = codec.Encode(*queue_, batch);
  for (std::size_t i = 0; i < batch.size(); ++i) {
    const std::optional<Encoded>& file = encoded[i];
    if (!file) continue;
    files[places[i]].emplace(reinterpret_cast<const char*>(file->file().data()),
                             file->file().size());
  }
  EndBatch();
  return files;
}

}  // namespace sluice::codecs
