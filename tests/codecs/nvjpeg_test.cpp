// Both of nvJPEG's decoders, and its encoder, against libjpeg.

#include "codecs/jpeg/device_jpeg.h"
#include "kernels/cuda/cuda_backend.h"
#include "tests/codecs/foreign_files.h"
#include "tests/gpu.h"

namespace sluice::codecs {
namespace {

constexpr int kDecoderTolerance = 4;
constexpr std::size_t kSlotBytes = std::size_t{1} << 20;

class Nvjpeg : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_GPU();
    jpeg = MakeNvjpeg({.hardware = GetParam()});
    arena_ = memory_->Allocate(64 * kSlotBytes);
  }

  std::vector<DeviceDecoding> Decode(const std::vector<std::string>& files) {
    std::vector<DeviceDecoding> batch;
    for (const std::string& file : files) {
      const auto bytes = std::as_bytes(std::span(file));
      batch.push_back({bytes,
                       {{&arena_[static_cast<std::ptrdiff_t>(batch.size() * kSlotBytes)],
                         ProbePage(file).shape}}});
    }
    if (decoder_ == nullptr) decoder_ = jpeg->MakeDecoder();
    decoder_->Decode(batch);
    return batch;
  }

  std::string Download(ConstImageView pixels) {
    std::string bytes(pixels.shape.bytes(), 0);
    memory_->Download(pixels, reinterpret_cast<std::byte*>(bytes.data()));
    return bytes;
  }

  std::unique_ptr<DeviceJpeg> jpeg;

 private:
  std::unique_ptr<DeviceMemory> memory_ = MakeCudaMemory(0);
  std::shared_ptr<std::byte[]> arena_;
  std::unique_ptr<DeviceDecoder> decoder_;
};

std::vector<std::string> FilesOfMixedSizes(int count, int channels) {
  std::vector<std::string> files;
  files.reserve(count);
  for (int i = 0; i < count; ++i) {
    files.push_back(Write(Noise({257 + 3 * i, 300 - i, channels}), {Format::kJpeg, 40 + i}).file);
  }
  return files;
}

TEST_P(Nvjpeg, DecodesBatchesAsLibjpegDoes) {
  // Past 50 the hybrid decoder changes its method.
  for (const int count : {1, 60, 9}) {
    for (const int channels : {3, 1}) {
      const std::vector<std::string> files = FilesOfMixedSizes(count, channels);
      const std::vector<DeviceDecoding> batch = Decode(files);
      for (int i = 0; i < count; ++i) {
        ASSERT_LE(Distance(Download(batch[i].pages.front()), Read(files[i]).pixels),
                  kDecoderTolerance)
            << "image " << i << " of " << count << ", channels " << channels;
      }
    }
  }
}

TEST_P(Nvjpeg, WalksScansAsTheCpuDoes) {
  const SegmentWalker on_gpu = jpeg->MakeWalker();
  std::size_t compared = 0;
  const auto both = [&](const auto&... scan) {
    std::vector<McuRun> runs = on_gpu(scan...);
    EXPECT_TRUE(Samples(runs) == Samples(WalkOnCpu(scan...)));
    compared += runs.size();
    return runs;
  };
  for (const JpegKind kind : {JpegKind::kBaseline, JpegKind::kRestarts}) {
    for (const int side : {1, 300, 2000}) {
      std::string file = MakeJpeg(Noise({side, side, 3}), kind);
      EXPECT_TRUE(ValidateJpeg(std::as_bytes(std::span(file)), both));
      file.erase(file.size() - 2 - side, side);
      EXPECT_FALSE(ValidateJpeg(std::as_bytes(std::span(file)), both));
    }
  }
  EXPECT_GT(compared, 10'000);
}

TEST_P(Nvjpeg, ADecoderWorksAgainAfterABatchFails) {
  std::vector<std::string> files = FilesOfMixedSizes(3, 3);
  const std::string whole = files[1];
  files[1].replace(files[1].find("\xFF\xC0"), 2, "\xFF\xC9");  // Arithmetic coding.
  EXPECT_FALSE(Outcome([&] { Decode(files); }).ok());
  files[1] = whole;
  EXPECT_LE(Distance(Download(Decode(files)[1].pages.front()), Read(whole).pixels),
            kDecoderTolerance);
}

TEST_P(Nvjpeg, EncodesAsFaithfullyAsLibjpeg) {
  const auto error = [](const std::string& file, const std::string& pixels) {
    const std::string read = Read(file).pixels;
    double sum = 0;
    for (std::size_t i = 0; i < pixels.size(); ++i) {
      sum += std::abs(static_cast<std::uint8_t>(read.at(i)) - static_cast<std::uint8_t>(pixels[i]));
    }
    return sum / static_cast<double>(pixels.size());
  };
  const auto encoder = jpeg->MakeCompressor();
  for (const int channels : {3, 1}) {
    for (const int quality : {100, 90, 30, 1}) {
      const ImageView image = Decode(FilesOfMixedSizes(1, channels)).front().pages.front();
      const std::string pixels = Download(image);
      const std::string ours = Samples(encoder->Compress(image, quality));
      const std::string theirs = Write({image.shape, pixels}, {Format::kJpeg, quality}).file;
      EXPECT_LE(error(ours, pixels), 1.05 * error(theirs, pixels) + 0.1)
          << channels << " channels, quality " << quality;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Decoders, Nvjpeg, testing::Bool(),
                         [](const auto& which) { return which.param ? "hardware" : "hybrid"; });

}  // namespace
}  // namespace sluice::codecs
