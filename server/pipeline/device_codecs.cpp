#include "server/pipeline/device_codecs.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <future>
#include <nvtx3/nvtx3.hpp>
#include <utility>

#include "server/pipeline/memory/needs.h"

namespace sluice::server {
namespace {

// A PNG or a JPEG keeps one multiprocessor busy for many milliseconds, so it takes several batches
// at once to fill a GPU. Each thread also copies its batch's files.
constexpr int kDecoderThreads = 8;
constexpr int kEncoderThreads = 6;
constexpr std::size_t kMostTasksInCodecBatch = 64;

template <DeviceCoding Route::* kCoding>
BatchRule CodecBatchRule(std::size_t max_bytes) {
  return {.alike =
              [](const ImageTask& first, const ImageTask& other) {
                return (first.route.*kCoding).codec == (other.route.*kCoding).codec;
              },
          .bytes = [](const ImageTask& task) { return (task.route.*kCoding).scratch_bytes; },
          .max_bytes = max_bytes,
          .max_tasks = kMostTasksInCodecBatch};
}

// A batch that has its scratch needs nothing more, so waiting for that cannot deadlock.
Lease AwaitLease(Budget& budget, std::size_t bytes) {
  const auto granted = std::make_shared<std::promise<Lease>>();
  std::future<Lease> future = granted->get_future();
  budget.Request(bytes, [granted](Lease lease) { granted->set_value(std::move(lease)); });
  Lease lease = future.get();
  if (!lease) throw std::bad_alloc();
  return lease;
}

std::span<std::byte> TakeScratch(std::byte*& next, const DeviceCoding& coding) {
  return {std::exchange(next, next + coding.scratch_bytes), coding.scratch_bytes};
}

// Until it ends, the GPU may still write to what a batch has borrowed.
using BatchEnd = std::unique_ptr<codecs::Queue, decltype([](codecs::Queue* own) { own->Reset(); })>;

}  // namespace

DeviceCodecStation::DeviceCodecStation(DeviceCodecSet set, DeviceMemory& memory,
                                       const DeviceBudgets& budgets, Forward forward)
    : set_(std::move(set)), memory_(memory), budgets_(budgets), forward_(std::move(forward)) {
  const std::size_t share = budgets_.scratch->capacity() / (kDecoderThreads + kEncoderThreads);
  leaders_.emplace_back([this, share] {
    Lead(to_decode_, {kDecoderThreads, CodecBatchRule<&Route::decoder>(share), &Route::decoder,
                      &DeviceCodecStation::Decode});
  });
  leaders_.emplace_back([this, share] {
    Lead(to_encode_, {kEncoderThreads, CodecBatchRule<&Route::encoder>(share), &Route::encoder,
                      &DeviceCodecStation::Encode});
  });
}

void DeviceCodecStation::Stop() {
  to_decode_.Close();
  to_encode_.Close();
  leaders_.clear();
}

// An image that filled either of the device's budgets would stop all others.
const codecs::DeviceCodec* DeviceCodecStation::CodecFor(const FormatInfo& format,
                                                        const ImageTask& task) const {
  std::size_t pixels = 0;
  for (const Plane& plane : task.planes) {
    pixels += std::max(plane.input.shape.pixels(), plane.output.shape.pixels());
    if (std::max(plane.input.shape.bytes(), plane.output.shape.bytes()) >
        codecs::kMostDeviceBytes) {
      return nullptr;
    }
  }
  const std::size_t padded_bytes = task.pixel_bytes() + 2 * task.planes.size() * Budget::kGrain;
  if (broken_ || pixels < codecs::kLeastDevicePixels * task.planes.size() ||
      padded_bytes > budgets_.pixels->capacity() / 2) {
    return nullptr;
  }
  const auto found =
      std::ranges::find(set_.codecs, &format, [](const auto* codec) { return &codec->format(); });
  return found != set_.codecs.end() ? *found : nullptr;
}

DeviceCoding DeviceCodecStation::IfItFits(const codecs::DeviceCodec* codec,
                                          std::optional<std::size_t> scratch_bytes) const {
  if (!scratch_bytes || *scratch_bytes > budgets_.scratch->capacity() / 2) return {};
  return {codec, Budget::WholeGrains(*scratch_bytes)};
}

DeviceCoding DeviceCodecStation::DecoderFor(const ImageTask& task) const {
  const auto& info = task.request.file_info;
  const codecs::DeviceCodec* codec = info ? CodecFor(*info->format, task) : nullptr;
  if (!info || codec == nullptr || !codec->Prefers(*info, task.request.length)) return {};
  return IfItFits(codec, codec->DecodingBytes(*info, task.request.length));
}

DeviceCoding DeviceCodecStation::EncoderFor(const ImageTask& task) const {
  const codecs::DeviceCodec* codec = CodecFor(InfoOf(task.request.encoding.format), task);
  if (codec == nullptr) return {};
  std::vector<Shape> pages;
  pages.reserve(task.planes.size());
  for (const Plane& plane : task.planes) pages.push_back(plane.output.shape);
  return IfItFits(codec, codec->EncodingBytes(pages, task.request.encoding));
}

// The other threads start with the first task, so a server that never codes here has none.
void DeviceCodecStation::Lead(Batcher& batcher, const Phase& phase) {
  std::vector<TaskPtr> first = batcher.Take(phase.rule);
  std::vector<std::jthread> others;
  try {
    for (int i = 1; !first.empty() && i < phase.threads; ++i) {
      others.emplace_back([&] { Serve(batcher, phase, {}); });
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): fewer threads will do
  }
  Serve(batcher, phase, std::move(first));
}

std::unique_ptr<DeviceCodecStation::Tools> DeviceCodecStation::MakeTools() {
  try {
    return std::make_unique<Tools>(set_.make_queue(), memory_.MakeMarker());
  } catch (const Error& error) {
    if (!broken_.exchange(true)) {
      spdlog::warn("files are coded on the CPU, not GPU {}: {}", memory_.device(), error.what());
    }
    return nullptr;
  }
}

void DeviceCodecStation::Serve(Batcher& batcher, const Phase& phase, std::vector<TaskPtr> first) {
  std::unique_ptr<Tools> tools;
  ServeUntilClosed([&] {
    std::vector<TaskPtr> tasks =
        first.empty() ? batcher.Take(phase.rule) : std::exchange(first, {});
    if (tasks.empty()) return false;
    const Clock::time_point start = Clock::now();
    for (const TaskPtr& task : tasks) task->EndStage(Stage::kWait, start);
    const Station here = NextStation(*tasks.front());
    if (tools == nullptr && !broken_) tools = MakeTools();
    if (tools != nullptr) Code(phase, *tools, tasks);
    for (TaskPtr& task : tasks) {
      if (NextStation(*task) == here) LeaveToCpu(*task);
      forward_(std::move(task));
    }
    return true;
  });
}

// Where a batch fails, its tasks are tried alone, so that one does not send all to the CPU.
void DeviceCodecStation::Code(const Phase& phase, Tools& tools, std::span<TaskPtr> tasks) {
  try {
    std::size_t bytes = 0;
    for (const TaskPtr& task : tasks) bytes += (task->route.*phase.coding).scratch_bytes;
    const Lease scratch = AwaitLease(*budgets_.scratch, bytes);
    std::invoke(phase.code, this, tools, tasks, scratch.get());
  } catch (const std::exception& error) {
    spdlog::debug("a batch of {} was not coded on the GPU: {}", tasks.size(), error.what());
    for (TaskPtr& task : tasks) {
      const Station next = NextStation(*task);
      const bool waits = next == Station::kDeviceDecode || next == Station::kDeviceEncode;
      if (tasks.size() > 1 && waits) Code(phase, tools, {&task, 1});
    }
  }
}

// The pages lie where earlier images did, perhaps another client's, so a decoder's word that it has
// written them is not enough.
void DeviceCodecStation::Decode(Tools& tools, std::span<TaskPtr> tasks, std::byte* scratch) {
  const nvtx3::scoped_range range("decode on the GPU");
  std::vector<codecs::DeviceDecoding> batch;
  std::vector<ImageView> pages;
  for (const TaskPtr& task : tasks) {
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): only probed files come here
    batch.push_back({.file = task->request.file, .info = &task->request.file_info.value()});
    batch.back().scratch = TakeScratch(scratch, task->route.decoder);
    for (const Plane& plane : task->planes) {
      batch.back().pages.push_back(pages.emplace_back(plane.input));
    }
  }
  const codecs::DeviceCodec& codec = *tasks.front()->route.decoder.codec;
  tools.marker->Fill(pages);
  const BatchEnd queue(tools.queue.get());
  std::vector<std::optional<codecs::DecodedFile>> files = codec.Decode(*queue, batch);
  const std::vector<bool> unwritten = tools.marker->FindUnwritten(pages);

  const Clock::time_point end = Clock::now();
  auto next = unwritten.begin();
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    ImageTask& task = *tasks[i];
    std::optional<codecs::DecodedFile>& file = files[i];
    const auto first = std::exchange(next, next + std::ssize(task.planes));
    if (!file) continue;
    if (std::find(first, next, true) != next) {
      spdlog::log(has_skipped_.exchange(true) ? spdlog::level::debug : spdlog::level::warn,
                  "GPU {} left a {} file partly undecoded; the CPU decodes such files again",
                  memory_.device(), codec.format().title);
      continue;
    }
    task.EndStage(Stage::kDecode, end, memory_.device());
    task.result.decoding_warnings = std::move(file->warnings);
    for (std::size_t page = 0; page < task.planes.size(); ++page) {
      task.planes[page].metadata = std::move(file->metadata[page]);
    }
    task.EndDecoding();
  }
}

void DeviceCodecStation::Encode(Tools& tools, std::span<TaskPtr> tasks, std::byte* scratch) {
  const nvtx3::scoped_range range("encode on the GPU");
  std::vector<codecs::DeviceEncoding> batch;
  std::vector<std::pair<ImageTask*, codecs::Warnings>> taken;
  for (const TaskPtr& task : tasks) {
    const Request& request = task->request;
    codecs::Warnings warnings;
    auto pages = codecs::PrepareWithoutPixels(ResultPages(*task), request.encoding, warnings);
    if (pages.empty()) continue;
    batch.push_back({std::move(pages), request.encoding, TakeScratch(scratch, task->route.encoder),
                     request.shared.result_buffer});
    taken.emplace_back(task.get(), std::move(warnings));
  }
  if (batch.empty()) return;
  const BatchEnd queue(tools.queue.get());
  auto files = tasks.front()->route.encoder.codec->Encode(*queue, batch);

  const Clock::time_point end = Clock::now();
  for (std::size_t i = 0; i < batch.size(); ++i) {
    auto& [task, warnings] = taken[i];
    std::optional<codecs::Encoded>& file = files[i];
    if (!file) continue;
    file->warnings.insert(file->warnings.begin(), warnings.begin(), warnings.end());
    task->EndStage(Stage::kEncode, end, memory_.device());
    task->result.encoded = std::move(*file);
    task->progress = Progress::kEncoded;
  }
}

void DeviceCodecStation::LeaveToCpu(ImageTask& task) {
  if (task.progress == Progress::kReceived) {
    task.route.decoder = {};
    return;
  }
  task.route.encoder = {};
  try {
    std::vector<ImageView> on_device;
    on_device.reserve(task.planes.size());
    for (const Plane& plane : task.planes) on_device.push_back(plane.output);
    SpillOutputToHost(task);
    for (std::size_t i = 0; i < on_device.size(); ++i) {
      memory_.Download(on_device[i], task.planes[i].output.data);
    }
  } catch (const std::exception&) {
    task.result.report.status = CurrentExceptionStatus();
  }
}

}  // namespace sluice::server
