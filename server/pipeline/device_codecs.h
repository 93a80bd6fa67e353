#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <thread>
#include <vector>

#include "codecs/device_codec.h"
#include "server/pipeline/batcher.h"

namespace sluice::server {

// The stations kDeviceDecode and kDeviceEncode for one codec on one GPU. It takes the codec off the
// route of a task that the codec declines, which then goes to the CPU's. Thread-safe.
class DeviceCodecStation {
 public:
  // Borrows `memory`.
  DeviceCodecStation(std::unique_ptr<codecs::DeviceCodec> codec, DeviceMemory& memory,
                     Forward forward);
  ~DeviceCodecStation() { Stop(); }

  // Whether a task's file is best decoded, and its result best encoded, here.
  [[nodiscard]] bool Decodes(const ImageTask& task) const;
  [[nodiscard]] bool Encodes(const ImageTask& task) const;

  void AddToDecode(TaskPtr task);
  void AddToEncode(TaskPtr task);

  // Finishes the tasks in progress, and takes no more.
  void Stop();

 private:
  // A worker's buffers grow to its largest image, so large ones have a queue and a worker apart.
  struct Queues {
    void Add(TaskPtr task, bool is_large) { (is_large ? large : usual).Add(std::move(task)); }

    Batcher usual;
    Batcher large;
  };
  template <class Tool>
  struct Phase;
  struct CheckedDecoder {
    std::unique_ptr<codecs::DeviceDecoder> decoder;
    std::unique_ptr<DeviceMarker> marker;
  };

  template <class Tool>
  void Lead(Batcher& queue, bool large, const Phase<Tool>& phase);
  template <class Tool>
  void Serve(Batcher& queue, const BatchRule& rule, const Phase<Tool>& phase,
             std::vector<TaskPtr> first);
  // What `start` returns. Where it throws: nothing, and no more tasks are routed here.
  template <class Start>
  std::invoke_result_t<Start> UnlessBroken(Start start);

  std::unique_ptr<codecs::DeviceParser> MakeParser() { return codec_->MakeParser(); }
  std::unique_ptr<CheckedDecoder> MakeDecoder();
  std::unique_ptr<codecs::DeviceEncoder> MakeEncoder() { return codec_->MakeEncoder(); }

  // `tool` is null where it could not be made.
  void Parse(codecs::DeviceParser* tool, std::span<TaskPtr> tasks);
  void Decode(CheckedDecoder* tool, std::span<TaskPtr> tasks);
  void Encode(codecs::DeviceEncoder* tool, std::span<TaskPtr> tasks);
  void EncodeOrDownload(codecs::DeviceEncoder* tool, ImageTask& task);

  std::unique_ptr<codecs::DeviceCodec> codec_;
  DeviceMemory& memory_;
  Forward forward_;
  std::atomic<bool> broken_ = false;
  std::atomic<bool> has_skipped_ = false;  // The decoder has left an image unwritten.
  Queues to_parse_;
  Queues to_decode_;
  Queues to_encode_;
  std::vector<std::jthread> leaders_;
};

}  // namespace sluice::server
