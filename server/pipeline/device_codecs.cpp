#include "server/pipeline/device_codecs.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <nvtx3/nvtx3.hpp>
#include <utility>

namespace sluice::server {
namespace {

// Below this the calls to the driver cost about as much as the CPU's codec. On slivers nvJPEG also
// strays far from libjpeg.
constexpr std::size_t kLeastPixels = std::size_t{512} * 512;
constexpr int kLeastSide = 16;
constexpr int kLargestSide = 16384;  // Of the hardware decoder.

// Each spends most of its time with an image waiting for the GPU.
constexpr int kVetters = 6;
constexpr int kEncoders = 6;
// A worker's buffers grow to its largest image, so those past these sizes have one of their own.
constexpr std::size_t kLargeFileBytes = std::size_t{16} << 20;
constexpr std::size_t kLargePixels = std::size_t{32} << 20;
// So that large photographs do not hold the decoder for long. It is 96 of 1080p.
constexpr std::size_t kMaxDecodingBytes = std::size_t{1200} << 20;

bool DecodedAlike(const Job& first, const Job& other) {
  return first.input.shape.channels == other.input.shape.channels;
}

std::shared_ptr<Budget> PoolOf(codecs::DeviceJpeg::Arena arena) {
  return Budget::Pool(std::move(arena.memory), arena.bytes);
}

}  // namespace

DeviceCodecs::DeviceCodecs(std::unique_ptr<codecs::DeviceJpeg> jpeg, std::size_t memory_bytes,
                           Forward forward)
    : jpeg_(std::move(jpeg)),
      memory_(PoolOf(jpeg_->Allocate(memory_bytes))),
      forward_(std::move(forward)) {
  workers_.emplace_back([this] { StartDecoders(to_decode_, /*large=*/false); });
  workers_.emplace_back([this] { StartDecoders(large_to_decode_, /*large=*/true); });
  const auto add = [this](int count, Batcher& batcher, auto start, auto work) {
    for (int i = 0; i < count; ++i) {
      workers_.emplace_back([this, &batcher, start, work] { ServeEach(batcher, start, work); });
    }
  };
  add(kVetters, to_vet_, &codecs::DeviceJpeg::MakeWalker, &DeviceCodecs::Vet);
  add(1, large_to_vet_, &codecs::DeviceJpeg::MakeWalker, &DeviceCodecs::Vet);
  add(kEncoders, to_encode_, &codecs::DeviceJpeg::MakeEncoder, &DeviceCodecs::Encode);
  add(1, large_to_encode_, &codecs::DeviceJpeg::MakeEncoder, &DeviceCodecs::Encode);
}

void DeviceCodecs::Stop() {
  for (Batcher* batcher :
       {&to_vet_, &large_to_vet_, &to_decode_, &large_to_decode_, &to_encode_, &large_to_encode_}) {
    batcher->Close();
  }
  workers_.clear();
}

bool DeviceCodecs::Suits(const Job& job, const Shape& shape) const {
  const auto [shorter, longer] = std::minmax(shape.width, shape.height);
  return !broken_ && shape.pixels() >= kLeastPixels && shorter >= kLeastSide &&
         longer <= kLargestSide && job.pixel_bytes() <= memory_->capacity() / 2;
}

bool DeviceCodecs::Decodes(const Job& job) const {
  return job.file_info && job.file_info->device_decodable && Suits(job, job.input.shape);
}

bool DeviceCodecs::Encodes(const Job& job) const {
  const Shape& shape = job.output.shape;
  const codecs::EncodeOptions& encoding = job.encoding;
  return encoding.format == Format::kJpeg && !encoding.progressive &&
         (shape.channels == 1 ||
          (shape.channels == 3 && encoding.subsampling == Subsampling::k420)) &&
         Suits(job, shape);
}

Batcher& DeviceCodecs::LineFor(const Job& job) {
  const Pixels& side = job.next == Station::kDeviceEncode ? job.output : job.input;
  const bool large = side.shape.pixels() > kLargePixels;
  if (job.next == Station::kDeviceDecode) return large ? large_to_decode_ : to_decode_;
  if (job.next == Station::kVet)
    return job.file_bytes.size() > kLargeFileBytes ? large_to_vet_ : to_vet_;
  return large ? large_to_encode_ : to_encode_;
}

void DeviceCodecs::Add(JobPtr job) {
  Batcher& line = LineFor(*job);
  line.Add(std::move(job));
}

template <class Start>
std::invoke_result_t<Start> DeviceCodecs::UnlessBroken(Start start) {
  try {
    return start();
  } catch (const std::exception& error) {
    if (!broken_.exchange(true)) {
      spdlog::warn("JPEG is coded on the CPU, not GPU {}: {}", jpeg_->device(), error.what());
    }
    return {};
  }
}

// The library starts with the first job, so that a server which sees no JPEG never pays for it.
void DeviceCodecs::StartDecoders(Batcher& line, bool large) {
  std::vector<JobPtr> first = line.Take();
  if (first.empty()) return;
  codecs::DecoderTraits traits = UnlessBroken([&] { return jpeg_->Traits(); });
  if (large) traits = {.round = traits.round};
  const BatchRule rule{.alike = DecodedAlike,
                       .max_bytes = kMaxDecodingBytes,
                       .max_jobs = traits.round * traits.most_rounds,
                       .round = traits.round};
  std::vector<std::jthread> others;
  for (int i = 1; i < traits.threads; ++i) {
    others.emplace_back([&] { ServeDecoding(line, line.Take(rule), rule); });
  }
  ServeDecoding(line, std::move(first), rule);
}

void DeviceCodecs::ServeDecoding(Batcher& line, std::vector<JobPtr> batch, const BatchRule& rule) {
  if (batch.empty()) return;
  const auto decoder = UnlessBroken([&] { return jpeg_->MakeDecoder(); });
  for (; !batch.empty(); batch = line.Take(rule)) {
    const Clock::time_point start = Clock::now();
    for (const JobPtr& job : batch) job->EndStage(Stage::kWait, start);
    Decode(decoder.get(), batch);
    for (JobPtr& job : batch) forward_(std::move(job));
  }
}

void DeviceCodecs::Decode(codecs::DeviceDecoder* decoder, std::span<const JobPtr> batch) {
  const nvtx3::scoped_range range("decode on the GPU");
  std::vector<codecs::DeviceDecoding> images;
  for (const JobPtr& job : batch) {
    job->next = Station::kDecode;
    images.push_back({job->file_bytes, job->input.view()});
  }
  if (decoder == nullptr) return;
  try {
    decoder->Decode(images);
  } catch (const std::exception& error) {
    spdlog::debug("a batch of {} was not decoded on the GPU: {}", batch.size(), error.what());
    if (batch.size() == 1) return;
    for (const JobPtr& job : batch) Decode(decoder, {&job, 1});
    return;
  }
  const Clock::time_point end = Clock::now();
  for (const JobPtr& job : batch) {
    job->EndStage(Stage::kDecode, end, jpeg_->device());
    job->file.reset();
    job->next = Station::kFilter;
  }
}

template <class Start, class Work>
void DeviceCodecs::ServeEach(Batcher& batcher, Start start, Work work) {
  std::vector<JobPtr> batch = batcher.Take();
  if (batch.empty()) return;
  const auto tool = UnlessBroken([&] { return std::invoke(start, jpeg_); });
  for (; !batch.empty(); batch = batcher.Take()) {
    Job& job = *batch.front();
    job.EndStage(Stage::kWait);
    try {
      std::invoke(work, this, tool, job);
    } catch (const std::exception&) {
      job.report.status = CurrentExceptionStatus();
    }
    forward_(std::move(batch.front()));
  }
}

void DeviceCodecs::Vet(const codecs::SegmentWalker& walker, Job& job) {
  const nvtx3::scoped_range range("vet");
  job.next = Station::kDecode;
  std::optional<codecs::ValidatedJpeg> vetted;
  try {
    if (walker) vetted = codecs::ValidateJpeg(job.file_bytes, walker);
  } catch (const std::exception& error) {
    spdlog::debug("a JPEG was not vetted on the GPU: {}", error.what());
  }
  if (!vetted) return;
  job.file_bytes = vetted->file;
  job.decoded = std::move(vetted->decoded);
  job.EndStage(Stage::kDecode, Clock::now(), jpeg_->device());
  job.next = Station::kDeviceDecode;
}

void DeviceCodecs::Encode(const std::unique_ptr<codecs::DeviceEncoder>& encoder, Job& job) {
  const nvtx3::scoped_range range("encode on the GPU");
  const ConstImageView pixels = job.output.view();
  const auto compress = [&] {
    return encoder->Encode(pixels, job.encoding.quality.value_or(codecs::kDefaultQuality));
  };
  std::optional<codecs::Encoded> encoded;
  try {
    if (encoder != nullptr) {
      encoded = codecs::EncodeJpegWith(
          job.decoded.metadata, PureScaling(job.input.shape, pixels.shape, job.decoded.metadata),
          job.encoding.strip, compress);
    }
  } catch (const std::exception& error) {
    spdlog::debug("an image was not encoded on the GPU: {}", error.what());
  }
  if (encoded) {
    job.encoded = std::move(*encoded);
    job.EndStage(Stage::kEncode, Clock::now(), jpeg_->device());
    job.next = Station::kDeliver;
  } else {
    job.output.SpillToHost();
    jpeg_->Download(pixels, job.output.data);
    job.next = Station::kEncode;
  }
}

}  // namespace sluice::server
