#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "codecs/device_codec.h"
#include "kernels/cuda/enqueue.h"
#include "native/cuda/buffer.h"
#include "native/cuda/prepared_call.h"
#include "native/loader/worker.h"

namespace sluice::native {
namespace {

constexpr double kMostFilesInGroup = 128;  // Their tables must fit a codec's queue.

// A queue pins memory, which is slow, so each is used again. Thread-safe.
class IdleQueues {
 public:
  static IdleQueues& OfProcess() {
    static auto& queues = *new IdleQueues;  // Never destroyed, as the runtime may end first.
    return queues;
  }

  std::unique_ptr<codecs::Queue> Take(int device) {
    std::unique_lock lock(mutex_);
    if (auto idle = queues_.extract(device)) return std::move(idle.mapped());
    lock.unlock();
    return codecs::MakeCudaQueue(device);
  }
  void Give(int device, std::unique_ptr<codecs::Queue> queue) {
    const std::scoped_lock lock(mutex_);
    queues_.emplace(device, std::move(queue));
  }

 private:
  std::mutex mutex_;
  std::multimap<int, std::unique_ptr<codecs::Queue>> queues_;
};

struct Decoder {
  const codecs::DeviceCodec* codec = nullptr;  // Null: the CPU's.
  std::size_t scratch_bytes = 0;
};

struct ToDecode {
  Image* image;
  std::size_t scratch_bytes;
};

Decoder DecoderFor(const Image& image) {
  static const std::vector<const codecs::DeviceCodec*> all = codecs::DeviceCodecs();
  const Shape& shape = image.pixels.shape;
  if (shape.pixels() < codecs::kLeastDevicePixels || shape.bytes() > codecs::kMostDeviceBytes)
    return {};
  for (const codecs::DeviceCodec* codec : all) {
    if (&codec->format() != image.info.format || !codec->Prefers(image.info, image.file.size()))
      continue;
    if (const auto bytes = codec->DecodingBytes(image.info, image.file.size())) {
      return {codec, RoundUp(*bytes, cuda::Workspace::kAlignment)};
    }
  }
  return {};
}

// All its work is in the stream of one codec's queue.
class DeviceWorker final : public Worker {
 public:
  explicit DeviceWorker(int device)
      : scope_(device),
        gpu_(Gpu::Current()),
        queue_(IdleQueues::OfProcess().Take(device)),
        stream_(static_cast<cudaStream_t>(queue_->Flush())) {
    RenewMemory();
  }
  DeviceWorker(const DeviceWorker&) = delete;
  DeviceWorker& operator=(const DeviceWorker&) = delete;
  ~DeviceWorker() override {
    memory_.reset();
    cudaStreamSynchronize(stream_);  // After a throw, a copy may still read the host's pixels.
    ReleaseOn(gpu_.index(),
              [this] { IdleQueues::OfProcess().Give(gpu_.index(), std::move(queue_)); });
  }

  [[nodiscard]] std::shared_ptr<void> AllocateBatch(std::size_t bytes) override {
    return AllocateBuffer(bytes, stream_);
  }
  [[nodiscard]] double GroupShare(const Image& image) const override {
    const std::size_t bytes = image.pixels.shape.bytes() +
                              std::max(DecoderFor(image).scratch_bytes, 4 * image.output.bytes());
    return std::max(1 / kMostFilesInGroup, kGroupsInMemory * static_cast<double>(bytes) /
                                               static_cast<double>(gpu_.attributes().memory_bytes));
  }

  void Decode(std::span<Image* const> group) override {
    std::map<const codecs::DeviceCodec*, std::vector<ToDecode>> by_codec;
    for (Image* image : group) {
      const auto [codec, scratch_bytes] = DecoderFor(*image);
      if (codec != nullptr) by_codec[codec].push_back({image, scratch_bytes});
    }
    for (const auto& [codec, images] : by_codec) DecodeWith(*codec, images);
  }
  [[nodiscard]] std::byte* Allocate(std::size_t bytes) override { return memory_->Allocate(bytes); }
  void Filter(std::span<Work> batch) override {
    cuda::Pacer pacer(gpu_.attributes(), batch, nullptr);
    GatheredTables tables(stream_, gpu_.pool(), gpu_.attributes());
    const cuda::Workspace like(stream_, gpu_.pool(), gpu_.attributes(), &pacer, &tables);
    const auto after_tables = [&](const cuda::Launch& launch) {
      tables.Flush();
      launch();
    };
    cuda::Enqueue(batch, like, after_tables);
  }
  void Copy(const ArrayCopy& copy) override { CopyOnDevice(copy, stream_); }
  void EndGroup() override {
    RenewMemory();
    cuda::WaitFor(stream_);
  }

 private:
  // Eight batches at once then take a sixteenth of the GPU's memory.
  static constexpr double kGroupsInMemory = 128;

  void RenewMemory() {
    memory_ = std::make_unique<cuda::Workspace>(stream_, gpu_.pool(), gpu_.attributes());
  }

  void DecodeWith(const codecs::DeviceCodec& codec, std::span<const ToDecode> images) {
    std::size_t pixel_bytes = 0;
    std::size_t scratch_bytes = 0;
    for (const auto [image, bytes] : images) {
      pixel_bytes += cuda::AlignedBytes(image->pixels.shape);
      scratch_bytes += bytes;
    }
    std::byte* pixels = Allocate(pixel_bytes);
    cuda::Workspace while_decoding(stream_, gpu_.pool(), gpu_.attributes());
    std::byte* scratch = while_decoding.Allocate(scratch_bytes);
    std::vector<codecs::DeviceDecoding> batch;
    for (const auto [image, bytes] : images) {
      const Shape& shape = image->pixels.shape;
      const ImageView page{std::exchange(pixels, pixels + cuda::AlignedBytes(shape)), shape, 0,
                           MemorySpace::kDevice};
      batch.push_back(
          {image->file, &image->info, {page}, {std::exchange(scratch, scratch + bytes), bytes}});
    }

    std::vector<std::optional<codecs::DecodedFile>> files;
    try {
      files = codec.Decode(*queue_, batch);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the CPU decodes them, and a fault of
                              // the GPU shows later
    }
    queue_->Reset();
    for (std::size_t i = 0; i < files.size(); ++i) {
      std::optional<codecs::DecodedFile>& file = files[i];
      if (!file) continue;
      Image& image = *images[i].image;
      image.pixels = batch[i].pages.front();
      image.metadata = std::move(file->metadata.front());
      image.warnings = std::move(file->warnings);
    }
  }

  DeviceScope scope_;
  BesideCapture beside_;
  Gpu& gpu_;
  std::unique_ptr<codecs::Queue> queue_;
  cudaStream_t stream_;
  std::unique_ptr<cuda::Workspace> memory_;  // Of the current group.
};

}  // namespace

std::unique_ptr<Worker> MakeDeviceWorker(int device) {
  return std::make_unique<DeviceWorker>(device);
}

}  // namespace sluice::native
