#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <thread>
#include <vector>

#include "codecs/jpeg/device_jpeg.h"
#include "server/pipeline/batcher.h"
#include "server/pipeline/budget.h"

namespace sluice::server {

// One GPU's stations kVet, kDeviceDecode and kDeviceEncode, and the memory of the pixels that stay
// on it. What the GPU does not take goes on to the CPU's codec. Thread-safe.
class DeviceCodecs {
 public:
  DeviceCodecs(std::unique_ptr<codecs::DeviceJpeg> jpeg, std::size_t memory_bytes, Forward forward);
  ~DeviceCodecs() { Stop(); }

  [[nodiscard]] Budget& memory() const { return *memory_; }

  // Whether a planned job's file is best decoded, and its result best encoded, here.
  [[nodiscard]] bool Decodes(const Job& job) const;
  [[nodiscard]] bool Encodes(const Job& job) const;

  void Add(JobPtr job);

  // Finishes the jobs in progress, and takes no more.
  void Stop();

 private:
  [[nodiscard]] bool Suits(const Job& job, const Shape& shape) const;
  Batcher& LineFor(const Job& job);
  void StartDecoders(Batcher& line, bool large);
  void ServeDecoding(Batcher& line, std::vector<JobPtr> batch, const BatchRule& rule);
  // Takes one job at a time through `work`, with what `start` makes when the first comes.
  template <class Start, class Work>
  void ServeEach(Batcher& batcher, Start start, Work work);
  void Vet(const codecs::SegmentWalker& walker, Job& job);
  void Decode(codecs::DeviceDecoder* decoder, std::span<const JobPtr> batch);
  void Encode(const std::unique_ptr<codecs::DeviceEncoder>& encoder, Job& job);
  // What `start` returns. Where it throws: nothing, and no more jobs are planned for this GPU.
  template <class Start>
  std::invoke_result_t<Start> UnlessBroken(Start start);

  std::unique_ptr<codecs::DeviceJpeg> jpeg_;
  std::shared_ptr<Budget> memory_;
  Forward forward_;
  std::atomic<bool> broken_ = false;
  Batcher to_vet_;
  Batcher large_to_vet_;
  Batcher to_decode_;
  Batcher large_to_decode_;
  Batcher to_encode_;
  Batcher large_to_encode_;
  std::vector<std::jthread> workers_;
};

}  // namespace sluice::server
