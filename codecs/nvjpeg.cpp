#include <nvjpeg.h>

#include <algorithm>
#include <format>
#include <mutex>

#include "codecs/device_jpeg.h"
#include "kernels/cuda/runtime.h"
#include "sluice/status.h"

namespace sluice::codecs {
namespace {

// The hybrid decoder moves Huffman decoding to the GPU only in batches of over 50.
constexpr DecoderTraits kHybridTraits{.threads = 4, .round = 1, .most_rounds = 96};
constexpr std::size_t kMostHardwareRounds = 5;

void Check(nvjpegStatus_t status, const char* doing) {
  if (status == NVJPEG_STATUS_SUCCESS) return;
  cudaGetLastError();
  throw Error(
      status == NVJPEG_STATUS_ALLOCATOR_FAILURE ? Reason::kOutOfMemory : Reason::kDeviceFault,
      std::format("{}: nvJPEG gave status {}", doing, static_cast<int>(status)));
}

// Owns what `create` writes to the handle that it is given.
template <class Object>
std::shared_ptr<Object> Own(nvjpegStatus_t (*destroy)(Object*), const auto& create) {
  Object* object = nullptr;
  Check(create(&object), "starting nvJPEG");
  return {object, destroy};
}

nvjpegImage_t Interleaved(ConstImageView pixels) {
  return {.channel = {reinterpret_cast<unsigned char*>(const_cast<std::byte*>(pixels.data))},
          .pitch = {pixels.shape.bytes() / pixels.shape.height}};
}

// A stream whose waits sleep.
class Queue {
 public:
  [[nodiscard]] cudaStream_t get() const { return stream_.get(); }

  void Wait() {
    done_.Record(get());
    done_.Wait();
  }

  // Waits also where `status` is a failure, so that nothing is still touching the images.
  void Finish(nvjpegStatus_t status, const char* doing) {
    Wait();
    Check(status, doing);
  }

 private:
  cuda::Stream stream_;
  cuda::Event done_;
};

class Decoder final : public DeviceDecoder {
 public:
  explicit Decoder(nvjpegHandle_t library)
      : library_(library), state_(Own(nvjpegJpegStateDestroy, [&](auto* state) {
          return nvjpegJpegStateCreate(library, state);
        })) {}

  void Decode(std::span<const DeviceDecoding> batch, ChannelOrder order) override {
    std::vector<const unsigned char*> files;
    std::vector<std::size_t> sizes;
    std::vector<nvjpegImage_t> images;
    for (const auto& [file, pixels] : batch) {
      files.push_back(reinterpret_cast<const unsigned char*>(file.data()));
      sizes.push_back(file.size());
      images.push_back(Interleaved(pixels));
    }
    const auto colour = order == ChannelOrder::kBgr ? NVJPEG_OUTPUT_BGRI : NVJPEG_OUTPUT_RGBI;
    const auto format = batch.front().pixels.shape.channels == 1 ? NVJPEG_OUTPUT_Y : colour;
    Check(nvjpegDecodeBatchedInitialize(library_, state_.get(), static_cast<int>(batch.size()), 1,
                                        format),
          "preparing to decode");
    queue_.Finish(nvjpegDecodeBatched(library_, state_.get(), files.data(), sizes.data(),
                                      images.data(), queue_.get()),
                  "decoding");
  }

 private:
  nvjpegHandle_t library_;
  Queue queue_;
  std::shared_ptr<nvjpegJpegState> state_;
};

class Encoder final : public DeviceEncoder {
 public:
  explicit Encoder(nvjpegHandle_t library)
      : library_(library),
        state_(Own(
            nvjpegEncoderStateDestroy,
            [&](auto* state) { return nvjpegEncoderStateCreate(library, state, queue_.get()); })),
        settings_(Own(nvjpegEncoderParamsDestroy, [&](auto* settings) {
          return nvjpegEncoderParamsCreate(library, settings, queue_.get());
        })) {}

  std::vector<std::uint8_t> Encode(ConstImageView pixels, int quality,
                                   ChannelOrder order) override {
    const auto [width, height, channels, type] = pixels.shape;
    const nvjpegChromaSubsampling_t sampling = channels == 1 ? NVJPEG_CSS_GRAY : NVJPEG_CSS_420;
    Check(nvjpegEncoderParamsSetQuality(settings_.get(), quality, queue_.get()),
          "setting the quality");
    Check(nvjpegEncoderParamsSetSamplingFactors(settings_.get(), sampling, queue_.get()),
          "setting the sampling");
    const nvjpegImage_t image = Interleaved(pixels);
    const auto colour = order == ChannelOrder::kBgr ? NVJPEG_INPUT_BGRI : NVJPEG_INPUT_RGBI;
    queue_.Finish(channels == 1 ? nvjpegEncodeYUV(library_, state_.get(), settings_.get(), &image,
                                                  sampling, width, height, queue_.get())
                                : nvjpegEncodeImage(library_, state_.get(), settings_.get(), &image,
                                                    colour, width, height, queue_.get()),
                  "encoding");

    std::size_t size = 0;
    Check(nvjpegEncodeRetrieveBitstream(library_, state_.get(), nullptr, &size, queue_.get()),
          "sizing the JPEG");
    std::vector<std::uint8_t> file(size);
    const nvjpegStatus_t status =
        nvjpegEncodeRetrieveBitstream(library_, state_.get(), file.data(), &size, queue_.get());
    // A copy to pageable memory has all but ended by now, so sleeping would only add latency.
    cuda::Check(cudaStreamSynchronize(queue_.get()), "downloading the JPEG");
    Check(status, "downloading the JPEG");
    file.resize(size);
    return file;
  }

 private:
  nvjpegHandle_t library_;
  Queue queue_;
  std::shared_ptr<nvjpegEncoderState> state_;
  std::shared_ptr<nvjpegEncoderParams> settings_;
};

class Nvjpeg final : public DeviceJpeg {
 public:
  explicit Nvjpeg(const NvjpegOptions& options) : options_(options) {}

  [[nodiscard]] int device() const override { return options_.device; }

  Arena Allocate(std::size_t bytes) override {
    cuda::UseDevice(device());
    std::size_t free = 0;
    std::size_t total = 0;
    cuda::Check(cudaMemGetInfo(&free, &total), "asking about the GPU's memory");
    bytes = std::min(bytes, free / 4);  // The lanes and nvJPEG itself need the rest.
    void* memory = nullptr;
    cuda::Check(cudaMalloc(&memory, bytes), "allocating GPU memory");
    return {{static_cast<std::byte*>(memory), cudaFree}, bytes};
  }

  void Download(ConstImageView pixels, std::byte* host) override {
    cuda::UseDevice(device());
    Queue queue;
    cuda::Copy(host, pixels.data, pixels.shape.bytes(), queue.get());
    queue.Wait();
  }

  DecoderTraits Traits() override {
    Library();
    return traits_;
  }
  std::unique_ptr<DeviceDecoder> MakeDecoder() override {
    return std::make_unique<Decoder>(Library());
  }
  std::unique_ptr<DeviceEncoder> MakeEncoder() override {
    return std::make_unique<Encoder>(Library());
  }

 private:
  // Also turns the calling thread to this GPU.
  nvjpegHandle_t Library() {
    cuda::UseDevice(device());
    const std::scoped_lock lock(mutex_);
    if (library_ == nullptr) {
      library_ = Own(nvjpegDestroy, [&](nvjpegHandle_t* library) { return Start(library); });
    }
    return library_.get();
  }

  nvjpegStatus_t Start(nvjpegHandle_t* library) {
    const auto create = [&](nvjpegBackend_t backend) {
      // Without this flag, colour edges are far from libjpeg's.
      return nvjpegCreateEx(backend, nullptr, nullptr, NVJPEG_FLAGS_UPSAMPLING_WITH_INTERPOLATION,
                            library);
    };
    if (!options_.hardware || create(NVJPEG_BACKEND_HARDWARE) != NVJPEG_STATUS_SUCCESS) {
      return create(NVJPEG_BACKEND_GPU_HYBRID);
    }
    unsigned engines = 1;
    unsigned cores = 1;
    nvjpegGetHardwareDecoderInfo(*library, &engines, &cores);
    // The hardware takes one batch at a time, so a second thread would only halve the batches.
    traits_ = {
        .threads = 1, .round = std::max(1U, engines * cores), .most_rounds = kMostHardwareRounds};
    return NVJPEG_STATUS_SUCCESS;
  }

  NvjpegOptions options_;
  std::mutex mutex_;
  std::shared_ptr<nvjpegHandle> library_;
  DecoderTraits traits_ = kHybridTraits;
};

}  // namespace

std::unique_ptr<DeviceJpeg> MakeNvjpeg(const NvjpegOptions& options) {
  return std::make_unique<Nvjpeg>(options);
}

}  // namespace sluice::codecs
