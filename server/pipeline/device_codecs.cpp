#include "server/pipeline/device_codecs.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <functional>
#include <nvtx3/nvtx3.hpp>
#include <utility>

#include "server/pipeline/memory/needs.h"

namespace sluice::server {
namespace {

constexpr std::size_t kLargeFileBytes = std::size_t{16} << 20;
constexpr std::size_t kLargePixels = std::size_t{32} << 20;
// So that large photographs do not hold the decoder for long. It is 96 of 1080p.
constexpr std::size_t kMaxDecodingBytes = std::size_t{1200} << 20;

bool DecodedAlike(const ImageTask& first, const ImageTask& other) {
  const Shape& one = first.planes.front().input.shape;
  const Shape& next = other.planes.front().input.shape;
  return one.channels == next.channels && one.type == next.type;
}

bool IsLarge(const ImageTask& task, ImageView Plane::* side) {
  return std::ranges::any_of(
      task.planes, [&](const Plane& plane) { return (plane.*side).shape.pixels() > kLargePixels; });
}

}  // namespace

// Parsing, decoding or encoding. Each of its threads has a tool of its own.
template <class Tool>
struct DeviceCodecStation::Phase {
  int codecs::DeviceCodecTraits::* threads;
  std::unique_ptr<Tool> (DeviceCodecStation::*make)();
  void (DeviceCodecStation::*work)(Tool*, std::span<TaskPtr>);
  bool batches = false;
};

DeviceCodecStation::DeviceCodecStation(std::unique_ptr<codecs::DeviceCodec> codec,
                                       DeviceMemory& memory, Forward forward)
    : codec_(std::move(codec)), memory_(memory), forward_(std::move(forward)) {
  using codecs::DeviceCodecTraits;
  const auto start = [this](Queues& queues, auto phase) {
    leaders_.emplace_back([this, &queues, phase] { Lead(queues.usual, false, phase); });
    leaders_.emplace_back([this, &queues, phase] { Lead(queues.large, true, phase); });
  };
  start(to_parse_,
        Phase<codecs::DeviceParser>{&DeviceCodecTraits::parser_threads,
                                    &DeviceCodecStation::MakeParser, &DeviceCodecStation::Parse});
  start(to_decode_,
        Phase<CheckedDecoder>{&DeviceCodecTraits::decoder_threads, &DeviceCodecStation::MakeDecoder,
                              &DeviceCodecStation::Decode, true});
  start(to_encode_, Phase<codecs::DeviceEncoder>{&DeviceCodecTraits::encoder_threads,
                                                 &DeviceCodecStation::MakeEncoder,
                                                 &DeviceCodecStation::Encode});
}

void DeviceCodecStation::Stop() {
  for (Queues* queues : {&to_parse_, &to_decode_, &to_encode_}) {
    queues->usual.Close();
    queues->large.Close();
  }
  leaders_.clear();
}

bool DeviceCodecStation::Decodes(const ImageTask& task) const {
  const auto& file = task.request.file_info;
  return !broken_ && file && file->format == &codec_->format() && codec_->CanDecode(*file);
}

bool DeviceCodecStation::Encodes(const ImageTask& task) const {
  if (broken_ || &InfoOf(task.request.encoding.format) != &codec_->format()) return false;
  std::vector<Shape> pages;
  pages.reserve(task.planes.size());
  for (const Plane& plane : task.planes) pages.push_back(plane.output.shape);
  return codec_->CanEncode(pages, task.request.encoding);
}

void DeviceCodecStation::AddToDecode(TaskPtr task) {
  const bool large = task->request.file.size() > kLargeFileBytes;
  to_parse_.Add(std::move(task), large);
}

void DeviceCodecStation::AddToEncode(TaskPtr task) {
  const bool large = IsLarge(*task, &Plane::output);
  to_encode_.Add(std::move(task), large);
}

template <class Start>
std::invoke_result_t<Start> DeviceCodecStation::UnlessBroken(Start start) {
  try {
    return start();
  } catch (const std::exception& error) {
    if (!broken_.exchange(true)) {
      spdlog::warn("{} is coded on the CPU, not GPU {}: {}", codec_->format().title,
                   memory_.device(), error.what());
    }
    return {};
  }
}

// The codec, and a queue's further threads, start with its first task. So a server that never sees
// the format does not pay for them.
template <class Tool>
void DeviceCodecStation::Lead(Batcher& queue, bool large, const Phase<Tool>& phase) {
  std::vector<TaskPtr> first = queue.Take();
  if (first.empty()) return;
  const codecs::DeviceCodecTraits traits = UnlessBroken([&] { return codec_->Traits(); });
  const BatchRule rule{.alike = phase.batches ? DecodedAlike : nullptr,
                       .max_bytes = kMaxDecodingBytes,
                       .max_tasks = traits.round * (large ? 1 : traits.most_rounds),
                       .round = traits.round};
  std::vector<std::jthread> others;
  try {
    for (int i = 1; i < (large ? 1 : traits.*phase.threads); ++i) {
      others.emplace_back([&] { Serve(queue, rule, phase, queue.Take(rule)); });
    }
  } catch (const std::exception& error) {
    spdlog::warn("a codec has fewer threads than it asks for: {}", error.what());
  }
  Serve(queue, rule, phase, std::move(first));
}

template <class Tool>
void DeviceCodecStation::Serve(Batcher& queue, const BatchRule& rule, const Phase<Tool>& phase,
                               std::vector<TaskPtr> first) {
  if (first.empty()) return;
  const std::unique_ptr<Tool> tool = UnlessBroken([&] { return std::invoke(phase.make, this); });
  ServeUntilClosed([&] {
    std::vector<TaskPtr> tasks = first.empty() ? queue.Take(rule) : std::exchange(first, {});
    if (tasks.empty()) return false;
    const Clock::time_point start = Clock::now();
    for (const TaskPtr& task : tasks) task->EndStage(Stage::kWait, start);
    std::invoke(phase.work, this, tool.get(), tasks);
    for (TaskPtr& task : tasks) {
      if (task != nullptr) forward_(std::move(task));
    }
    return true;
  });
}

// A task that is parsed stays in this station.
void DeviceCodecStation::Parse(codecs::DeviceParser* tool, std::span<TaskPtr> tasks) {
  const nvtx3::scoped_range range("parse for the GPU");
  for (TaskPtr& task : tasks) {
    std::optional<codecs::ParsedFile> parsed;
    try {
      if (tool != nullptr) parsed = tool->Parse(task->request.file);
    } catch (const std::exception& error) {
      spdlog::debug("a file was not parsed for the GPU: {}", error.what());
    }
    if (!parsed) {
      task->route.decoder = nullptr;
      continue;
    }
    task->request.parsed_file = parsed->file;
    task->result.decoding_warnings = std::move(parsed->warnings);
    for (std::size_t i = 0; i < task->planes.size(); ++i) {
      task->planes[i].metadata = std::move(parsed->metadata.at(i));
    }
    task->EndStage(Stage::kDecode, Clock::now(), memory_.device());
    const bool large = IsLarge(*task, &Plane::input);
    to_decode_.Add(std::move(task), large);
  }
}

std::unique_ptr<DeviceCodecStation::CheckedDecoder> DeviceCodecStation::MakeDecoder() {
  return std::make_unique<CheckedDecoder>(codec_->MakeDecoder(), memory_.MakeMarker());
}

// The pages lie where earlier images did, perhaps another client's, so a decoder's word that it has
// written them is not enough.
void DeviceCodecStation::Decode(CheckedDecoder* tool, std::span<TaskPtr> tasks) {
  const nvtx3::scoped_range range("decode on the GPU");
  for (const TaskPtr& task : tasks) task->route.decoder = nullptr;
  if (tool == nullptr) return;
  std::vector<bool> unwritten;
  try {
    std::vector<codecs::DeviceDecoding> files;
    std::vector<ImageView> pages;
    for (const TaskPtr& task : tasks) {
      files.push_back({task->request.parsed_file});
      for (const Plane& plane : task->planes) {
        files.back().pages.push_back(pages.emplace_back(plane.input));
      }
    }
    tool->marker->Fill(pages);
    tool->decoder->Decode(files);
    unwritten = tool->marker->FindUnwritten(pages);
  } catch (const std::exception& error) {
    spdlog::debug("a batch of {} was not decoded on the GPU: {}", tasks.size(), error.what());
    if (tasks.size() == 1) return;
    for (TaskPtr& task : tasks) Decode(tool, {&task, 1});
    return;
  }
  const Clock::time_point end = Clock::now();
  auto next = unwritten.begin();
  for (const TaskPtr& task : tasks) {
    const auto first = std::exchange(next, next + std::ssize(task->planes));
    if (std::find(first, next, true) != next) {
      spdlog::log(has_skipped_.exchange(true) ? spdlog::level::debug : spdlog::level::warn,
                  "GPU {} left a {} file partly undecoded; the CPU decodes such files again",
                  memory_.device(), codec_->format().title);
      continue;
    }
    task->EndStage(Stage::kDecode, end, memory_.device());
    task->EndDecoding();
  }
}

void DeviceCodecStation::Encode(codecs::DeviceEncoder* tool, std::span<TaskPtr> tasks) {
  const nvtx3::scoped_range range("encode on the GPU");
  for (const TaskPtr& task : tasks) {
    try {
      EncodeOrDownload(tool, *task);
    } catch (const std::exception&) {
      task->result.report.status = CurrentExceptionStatus();
    }
  }
}

void DeviceCodecStation::EncodeOrDownload(codecs::DeviceEncoder* tool, ImageTask& task) {
  std::vector<codecs::ResultPage> pages = TakeResultPages(task);
  std::optional<codecs::Encoded> encoded;
  try {
    if (tool != nullptr) encoded = tool->Encode(pages, task.request.encoding);
  } catch (const std::exception& error) {
    spdlog::debug("an image was not encoded on the GPU: {}", error.what());
  }
  if (encoded) {
    task.result.encoded = std::move(*encoded);
    task.EndStage(Stage::kEncode, Clock::now(), memory_.device());
    task.progress = Progress::kEncoded;
    return;
  }
  task.route.encoder = nullptr;
  SpillOutputToHost(task);
  for (std::size_t i = 0; i < pages.size(); ++i) {
    task.planes[i].metadata = std::move(pages[i].metadata);
    memory_.Download(pages[i].pixels, task.planes[i].output.data);
  }
}

}  // namespace sluice::server
