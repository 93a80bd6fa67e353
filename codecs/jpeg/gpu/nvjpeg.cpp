// DeviceJpeg by NVIDIA's nvJPEG, which is loaded when it is first needed.

#include <nvjpeg.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <format>
#include <mutex>

#include "codecs/jpeg/device_jpeg.h"
#include "codecs/jpeg/gpu/segment_walk.h"
#include "kernels/cuda/runtime/shared_library.h"
#include "kernels/cuda/runtime/workspace.h"
#include "kernels/mark.h"
#include "sluice/status.h"

namespace sluice::codecs {
namespace {

// Parsers and encoders spend most of their time waiting for the GPU. The hybrid decoder moves
// Huffman decoding to the GPU only in batches of over 50.
constexpr DeviceCodecTraits kHybridTraits{
    .parser_threads = 6, .decoder_threads = 4, .encoder_threads = 6, .round = 1, .most_rounds = 96};
constexpr std::size_t kMostHardwareRounds = 5;
constexpr std::size_t kLeastStagingBytes = std::size_t{1} << 20;

struct NvjpegFunctions : cuda::SharedLibrary {
  NvjpegFunctions() : SharedLibrary("nvjpeg", NVJPEG_VER_MAJOR) {}

  SLUICE_IMPORT(nvjpegCreateEx);
  SLUICE_IMPORT(nvjpegDecodeBatched);
  SLUICE_IMPORT(nvjpegDecodeBatchedInitialize);
  SLUICE_IMPORT(nvjpegDestroy);
  SLUICE_IMPORT(nvjpegEncodeImage);
  SLUICE_IMPORT(nvjpegEncodeRetrieveBitstream);
  SLUICE_IMPORT(nvjpegEncodeYUV);
  SLUICE_IMPORT(nvjpegEncoderParamsCreate);
  SLUICE_IMPORT(nvjpegEncoderParamsDestroy);
  SLUICE_IMPORT(nvjpegEncoderParamsSetQuality);
  SLUICE_IMPORT(nvjpegEncoderParamsSetSamplingFactors);
  SLUICE_IMPORT(nvjpegEncoderStateCreate);
  SLUICE_IMPORT(nvjpegEncoderStateDestroy);
  SLUICE_IMPORT(nvjpegGetHardwareDecoderInfo);
  SLUICE_IMPORT(nvjpegGetImageInfo);
  SLUICE_IMPORT(nvjpegJpegStateCreate);
  SLUICE_IMPORT(nvjpegJpegStateDestroy);
};

const NvjpegFunctions& Api() {
  static const NvjpegFunctions functions;
  return functions;
}

void Check(nvjpegStatus_t status, const char* doing) {
  if (status == NVJPEG_STATUS_SUCCESS) return;
  cudaGetLastError();
  throw Error(
      status == NVJPEG_STATUS_ALLOCATOR_FAILURE ? Reason::kOutOfMemory : Reason::kDeviceFault,
      std::format("{}: nvJPEG gave status {}", doing, static_cast<int>(status)));
}

// Calls `create` with the address of a handle, and returns an owner of the object that it made.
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

// A CUDA stream that is waited for by sleeping, not spinning.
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

// Pinned memory that grows to the largest file, and so soon stops allocating.
class Staging {
 public:
  std::byte* Reserve(std::size_t bytes) {
    if (bytes > capacity_) {
      memory_.reset();
      capacity_ = 0;
      const std::size_t capacity = std::bit_ceil(std::max(bytes, kLeastStagingBytes));
      void* memory = nullptr;
      cuda::Check(cudaHostAlloc(&memory, capacity, cudaHostAllocDefault), "pinning host memory");
      memory_.reset(static_cast<std::byte*>(memory), cudaFreeHost);
      capacity_ = capacity;
    }
    return memory_.get();
  }

 private:
  std::shared_ptr<std::byte> memory_;
  std::size_t capacity_ = 0;
};

class Walker {
 public:
  std::vector<McuRun> Walk(const ScanCodes& codes, std::span<const std::uint32_t> words,
                           std::span<const ScanSegment> segments) {
    if (segments.empty()) return {};
    const std::size_t words_at = sizeof codes;
    const std::size_t segments_at = words_at + words.size_bytes();
    const std::size_t sent = segments_at + segments.size_bytes();
    std::byte* host = staging_.Reserve(sent + segments.size() * sizeof(McuRun));
    std::memcpy(host, &codes, sizeof codes);
    std::memcpy(host + words_at, words.data(), words.size_bytes());
    std::memcpy(host + segments_at, segments.data(), segments.size_bytes());
    auto* runs = reinterpret_cast<McuRun*>(host + sent);  // The kernel writes them there.

    if (sent > device_bytes_) {
      workspace_.emplace(stream_.get(), allocator_);
      device_bytes_ = 0;
      device_ = workspace_->Allocate(std::bit_ceil(sent));
      device_bytes_ = std::bit_ceil(sent);
    }
    cuda::Copy(device_, host, sent, stream_.get());
    QueueSegmentWalk(reinterpret_cast<const ScanCodes*>(device_),
                     reinterpret_cast<const std::uint32_t*>(device_ + words_at),
                     {reinterpret_cast<const ScanSegment*>(device_ + segments_at), segments.size()},
                     runs, stream_.get());
    done_.Record(stream_.get());
    done_.Wait();
    return {runs, runs + segments.size()};
  }

 private:
  Staging staging_;
  cuda::PoolAllocator allocator_;
  cuda::Stream stream_;
  std::optional<cuda::Workspace> workspace_;
  std::byte* device_ = nullptr;
  std::size_t device_bytes_ = 0;
  cuda::Event done_;
};

class Decoder final : public DeviceDecoder {
 public:
  explicit Decoder(nvjpegHandle_t library)
      : library_(library), state_(Own(Api().nvjpegJpegStateDestroy, [&](auto* state) {
          return Api().nvjpegJpegStateCreate(library, state);
        })) {}

  void Decode(std::span<const DeviceDecoding> batch) override {
    std::vector<const unsigned char*> files;
    std::vector<std::size_t> sizes;
    std::vector<nvjpegImage_t> images;
    for (const auto& [file, pages] : batch) {
      const ImageView& pixels = pages.front();
      files.push_back(reinterpret_cast<const unsigned char*>(file.data()));
      sizes.push_back(file.size());
      CheckShape(files.back(), file.size(), pixels.shape);
      images.push_back(Interleaved(pixels));
    }
    const auto format =
        batch.front().pages.front().shape.channels == 1 ? NVJPEG_OUTPUT_Y : NVJPEG_OUTPUT_RGBI;
    Check(Api().nvjpegDecodeBatchedInitialize(library_, state_.get(),
                                              static_cast<int>(batch.size()), 1, format),
          "preparing to decode");
    queue_.Finish(Api().nvjpegDecodeBatched(library_, state_.get(), files.data(), sizes.data(),
                                            images.data(), queue_.get()),
                  "decoding");
  }

 private:
  // nvJPEG is not told how large a buffer is, so it must read the header as libjpeg did.
  void CheckShape(const unsigned char* file, std::size_t size, const Shape& shape) const {
    int components = 0;
    nvjpegChromaSubsampling_t sampling{};
    std::array<int, NVJPEG_MAX_COMPONENT> widths{};
    std::array<int, NVJPEG_MAX_COMPONENT> heights{};
    Check(Api().nvjpegGetImageInfo(library_, file, size, &components, &sampling, widths.data(),
                                   heights.data()),
          "reading a header");
    if (Shape{widths[0], heights[0], components} != shape) {
      throw Error(Reason::kUnsupportedFile, "nvJPEG finds another size in the header");
    }
  }

  nvjpegHandle_t library_;
  Queue queue_;
  std::shared_ptr<nvjpegJpegState> state_;
};

class Encoder final : public JpegCompressor {
 public:
  explicit Encoder(nvjpegHandle_t library)
      : library_(library),
        state_(Own(Api().nvjpegEncoderStateDestroy,
                   [&](auto* state) {
                     return Api().nvjpegEncoderStateCreate(library, state, queue_.get());
                   })),
        settings_(Own(Api().nvjpegEncoderParamsDestroy, [&](auto* settings) {
          return Api().nvjpegEncoderParamsCreate(library, settings, queue_.get());
        })) {}

  std::vector<std::uint8_t> Compress(ConstImageView pixels, int quality) override {
    const auto [width, height, channels, type] = pixels.shape;
    const nvjpegChromaSubsampling_t sampling = channels == 1 ? NVJPEG_CSS_GRAY : NVJPEG_CSS_420;
    if (const std::pair wanted(quality, sampling); configured_ != wanted) {
      configured_.reset();
      Check(Api().nvjpegEncoderParamsSetQuality(settings_.get(), quality, queue_.get()),
            "setting the quality");
      Check(Api().nvjpegEncoderParamsSetSamplingFactors(settings_.get(), sampling, queue_.get()),
            "setting the sampling");
      configured_ = wanted;
    }
    const nvjpegImage_t image = Interleaved(pixels);
    queue_.Finish(channels == 1
                      ? Api().nvjpegEncodeYUV(library_, state_.get(), settings_.get(), &image,
                                              sampling, width, height, queue_.get())
                      : Api().nvjpegEncodeImage(library_, state_.get(), settings_.get(), &image,
                                                NVJPEG_INPUT_RGBI, width, height, queue_.get()),
                  "encoding");

    std::size_t size = 0;
    Check(Api().nvjpegEncodeRetrieveBitstream(library_, state_.get(), nullptr, &size, queue_.get()),
          "sizing the JPEG");
    const std::span<std::byte> memory(staging_.Reserve(size), size);
    mark_.Fill(memory);  // It holds the last file, which may be another client's.
    auto* file = reinterpret_cast<std::uint8_t*>(memory.data());
    queue_.Finish(
        Api().nvjpegEncodeRetrieveBitstream(library_, state_.get(), file, &size, queue_.get()),
        "downloading the JPEG");
    if (size > memory.size() || mark_.IsLeftIn(memory.first(size))) {
      throw Error(Reason::kDeviceFault, "nvJPEG left a part of the JPEG unwritten");
    }
    return {file, file + size};
  }

 private:
  nvjpegHandle_t library_;
  Queue queue_;
  Staging staging_;
  Mark mark_ = Mark::Random();
  std::shared_ptr<nvjpegEncoderState> state_;
  std::shared_ptr<nvjpegEncoderParams> settings_;
  std::optional<std::pair<int, nvjpegChromaSubsampling_t>> configured_;
};

class Nvjpeg final : public DeviceJpeg {
 public:
  explicit Nvjpeg(const NvjpegOptions& options) : options_(options) {
    // nvJPEG waits for the GPU inside its calls, and by default that spins.
    cuda::UseDevice(options_.device);
    cuda::Check(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync), "choosing how to wait");
  }

  SegmentWalker MakeWalker() override {
    cuda::UseDevice(options_.device);
    return std::bind_front(&Walker::Walk, std::make_shared<Walker>());
  }

  DeviceCodecTraits Traits() override {
    Library();
    return traits_;
  }
  std::unique_ptr<DeviceDecoder> MakeDecoder() override {
    return std::make_unique<Decoder>(Library());
  }
  std::unique_ptr<JpegCompressor> MakeCompressor() override {
    return std::make_unique<Encoder>(Library());
  }

 private:
  // Starts nvJPEG on the first call. Every call makes this GPU the calling thread's current device.
  nvjpegHandle_t Library() {
    cuda::UseDevice(options_.device);
    const std::scoped_lock lock(mutex_);
    if (library_ == nullptr) {
      library_ = Own(Api().nvjpegDestroy, [&](nvjpegHandle_t* library) { return Start(library); });
    }
    return library_.get();
  }

  nvjpegStatus_t Start(nvjpegHandle_t* library) {
    const auto create = [&](nvjpegBackend_t backend) {
      // Without this flag, colour edges are far from libjpeg's.
      return Api().nvjpegCreateEx(backend, nullptr, nullptr,
                                  NVJPEG_FLAGS_UPSAMPLING_WITH_INTERPOLATION, library);
    };
    const bool hardware = options_.hardware && TrustsHardwareDecoder(cuda::CurrentAttributes().sm);
    if (!hardware || create(NVJPEG_BACKEND_HARDWARE) != NVJPEG_STATUS_SUCCESS) {
      return create(NVJPEG_BACKEND_GPU_HYBRID);
    }
    unsigned engines = 1;
    unsigned cores = 1;
    Api().nvjpegGetHardwareDecoderInfo(*library, &engines, &cores);
    // The hardware takes one batch at a time, and the next is made ready meanwhile.
    traits_.decoder_threads = 2;
    traits_.round = std::max(1U, engines * cores);
    traits_.most_rounds = kMostHardwareRounds;
    return NVJPEG_STATUS_SUCCESS;
  }

  NvjpegOptions options_;
  std::mutex mutex_;
  std::shared_ptr<nvjpegHandle> library_;
  DeviceCodecTraits traits_ = kHybridTraits;
};

}  // namespace

std::unique_ptr<DeviceJpeg> MakeNvjpeg(const NvjpegOptions& options) {
  return std::make_unique<Nvjpeg>(options);
}

}  // namespace sluice::codecs
