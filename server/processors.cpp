#include "server/processors.h"

#include <spdlog/spdlog.h>

#include <cstdlib>
#include <utility>

#include "kernels/cpu/cpu_backend.h"
#include "kernels/cuda/cuda_backend.h"

namespace sluice::server {
namespace {

Processor OpenGpu(const ProcessorChoice& choice, int device) {
  Processor gpu{.backend = MakeCudaBackend({.device = device}), .memory = MakeCudaMemory(device)};
  if (choice.codec == "auto") {
    gpu.codecs = {codecs::DeviceCodecs(), [device] { return codecs::MakeCudaQueue(device); }};
  }
  return gpu;
}

std::vector<Processor> OpenGpus(const ProcessorChoice& choice) {
  std::vector<Processor> gpus;
  gpus.reserve(choice.devices.size());
  for (const int device : choice.devices) gpus.push_back(OpenGpu(choice, device));
  if (!gpus.empty()) return gpus;

  const int count = CountCudaDevices();
  for (int device = 0; device < count; ++device) {
    try {
      gpus.push_back(OpenGpu(choice, device));
    } catch (const Error& error) {
      if (gpus.empty() && device == count - 1) throw;
      spdlog::warn("GPU {} is left out: {}", device, error.what());
    }
  }
  return gpus;
}

Processors OpenGpusOrSayWhyNot(const ProcessorChoice& choice) {
  try {
    return {OpenGpus(choice),
            choice.backend == "auto" ? "found a usable GPU" : "asked for by --backend"};
  } catch (const Error& error) {
    const std::string cause = error.what();
    if (!choice.devices.empty()) throw Error(error.reason(), "--devices: " + cause);
    if (choice.backend == "cuda") throw Error(error.reason(), "--backend cuda: " + cause);
    return {.reason = cause};
  }
}

}  // namespace

OpenedProcessors OpenProcessors(const ProcessorChoice& choice, std::shared_ptr<Cores> cores) {
  // CUDA's default is 8 queues. The codecs' streams would share them, and wait for each other.
  if (choice.codec == "auto") setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);
  OpenedProcessors opened;
  if (choice.backend == "cpu") {
    opened.first.reason = "asked for by --backend";
  } else if (choice.open_gpus == "first" || choice.backend == "cuda" || !choice.devices.empty()) {
    opened.first = OpenGpusOrSayWhyNot(choice);
  } else {
    opened.first.reason = "no GPU is open yet";
    opened.late = {[choice] { return OpenGpusOrSayWhyNot(choice); },
                   choice.open_gpus == "if-needed"};
  }
  opened.first.list.push_back({MakeCpuBackend(std::move(cores))});
  return opened;
}

}  // namespace sluice::server
