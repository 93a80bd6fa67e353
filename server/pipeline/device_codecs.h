#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include "codecs/device_codec.h"
#include "server/pipeline/batcher.h"
#include "server/pipeline/memory/budgets.h"

namespace sluice::server {

// The codecs of one GPU.
struct DeviceCodecSet {
  std::vector<const codecs::DeviceCodec*> codecs;
  std::function<std::unique_ptr<codecs::Queue>()> make_queue;  // On the thread that will use it.
};

// The stations kDeviceDecode and kDeviceEncode of one GPU. It takes the codec off the route of a
// task that the codec declines, which then goes to the CPU's. Thread-safe.
class DeviceCodecStation {
 public:
  // Borrows `memory` and `budgets`.
  DeviceCodecStation(DeviceCodecSet set, DeviceMemory& memory, const DeviceBudgets& budgets,
                     Forward forward);
  ~DeviceCodecStation() { Stop(); }

  // For a task with planes. Without a codec, where the CPU's suits it better.
  [[nodiscard]] DeviceCoding DecoderFor(const ImageTask& task) const;
  [[nodiscard]] DeviceCoding EncoderFor(const ImageTask& task) const;

  // The bytes of the files that are bound for it, and not yet decoded.
  [[nodiscard]] const Gauge& decoding() const { return decoding_; }
  // Whether those are so many that they slow each other down.
  [[nodiscard]] bool IsBusy() const { return decoding_.value() > budgets_.pixels->capacity() / 32; }
  // The tasks that it codes and that are not small, until they are delivered.
  [[nodiscard]] const Gauge& large() const { return large_; }
  // Likewise those on its GPU that come and go as raw pixels.
  [[nodiscard]] const Gauge& raw() const { return raw_; }

  void AddToDecode(TaskPtr task) { to_decode_.Add(std::move(task)); }
  void AddToEncode(TaskPtr task) { to_encode_.Add(std::move(task)); }

  // Finishes the batches in progress, and takes no more.
  void Stop();

 private:
  // What one thread works with.
  struct Tools {
    std::unique_ptr<codecs::Queue> queue;
    std::unique_ptr<DeviceMarker> marker;
  };
  // Decoding or encoding.
  struct Phase {
    int threads;
    BatchRule rule;
    DeviceCoding Route::* coding;
    void (DeviceCodecStation::*code)(Tools&, std::span<TaskPtr>, std::byte* scratch);
  };

  [[nodiscard]] const codecs::DeviceCodec* CodecFor(const FormatInfo& format,
                                                    const ImageTask& task) const;
  [[nodiscard]] DeviceCoding IfItFits(const codecs::DeviceCodec* codec,
                                      std::optional<std::size_t> scratch_bytes) const;

  void Lead(Batcher& batcher, const Phase& phase);
  void Serve(Batcher& batcher, const Phase& phase, std::vector<TaskPtr> first);
  // Null where that fails, and then no more tasks are routed here.
  std::unique_ptr<Tools> MakeTools();
  void Code(const Phase& phase, Tools& tools, std::span<TaskPtr> tasks);
  void Decode(Tools& tools, std::span<TaskPtr> tasks, std::byte* scratch);
  void Encode(Tools& tools, std::span<TaskPtr> tasks, std::byte* scratch);
  void LeaveToCpu(ImageTask& task);

  DeviceCodecSet set_;
  DeviceMemory& memory_;
  const DeviceBudgets& budgets_;
  Forward forward_;
  Gauge decoding_;
  Gauge large_;
  Gauge raw_;
  std::atomic<bool> broken_ = false;
  std::atomic<bool> has_skipped_ = false;  // A decoder has left an image unwritten.
  Batcher to_decode_;
  Batcher to_encode_;
  std::vector<std::jthread> leaders_;
};

}  // namespace sluice::server
