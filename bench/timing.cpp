#include "bench/timing.h"

#include <algorithm>
#include <chrono>
#include <mutex>
#include <semaphore>
#include <utility>

#include "common/plan/border.h"
#include "kernels/cuda/cuda_backend.h"
#include "kernels/cuda/enqueue.h"
#include "kernels/cuda/staging.h"
#include "server/pipeline/engine.h"

namespace sluice::bench {
namespace {

// Long enough for an idle GPU's clock to come up.
constexpr std::chrono::milliseconds kWarmUp{20};

void WarmUp(const std::function<void()>& run) {
  run();  // Loads the code.
  const Clock::time_point start = Clock::now();
  while (Clock::now() - start < kWarmUp) run();
}

double TimeOnHost(int iterations, const std::function<void()>& run) {
  WarmUp(run);
  const Clock::time_point start = Clock::now();
  for (int i = 0; i < iterations; ++i) run();
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count() / iterations;
}

void FilterWithPlainLoops(const Work& work) {
  const auto& [kernel, sampling, epilogue, direct] =
      std::get<Correlation>(work.plan->passes[0].operation);
  const std::vector<float> taps = kernel->Dense();
  const Shape& shape = work.input.shape;
  const auto* input = reinterpret_cast<const float*>(work.input.data);
  auto* output = reinterpret_cast<float*>(work.output.data);
  for (int y = 0; y < shape.height; ++y) {
    for (int x = 0; x < shape.width; ++x) {
      float sum = 0;
      for (int i = 0; i < kernel->height(); ++i) {
        const int row = BorderIndex(y + i - kernel->anchor_y(), shape.height, sampling.border);
        for (int j = 0; j < kernel->width() && row != kOutside; ++j) {
          const int column = BorderIndex(x + j - kernel->anchor_x(), shape.width, sampling.border);
          if (column == kOutside) continue;
          sum += taps[i * kernel->width() + j] * input[std::ptrdiff_t{row} * shape.width + column];
        }
      }
      *output++ = sum;
    }
  }
}

// Keeps the results until it is asked for them.
class Collector final : public server::Recipient {
 public:
  void OnResult(server::TaskPtr task) override {
    task->recipient.reset();
    const std::scoped_lock lock(mutex_);
    reports_.push_back(std::move(task->result.report));
    answered_.release();
  }
  void OnLost() noexcept override { answered_.release(); }

  std::vector<Report> WaitFor(std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) answered_.acquire();
    const std::scoped_lock lock(mutex_);
    if (reports_.size() < count) throw std::bad_alloc();
    return std::exchange(reports_, {});
  }

 private:
  std::counting_semaphore<> answered_{0};
  std::mutex mutex_;
  std::vector<Report> reports_;
};

}  // namespace

double TimeStream(cudaStream_t stream, int iterations, const std::function<void()>& queue) {
  cuda::Event start;
  cuda::Event end;
  WarmUp([&] {
    queue();
    cuda::Check(cudaStreamSynchronize(stream), "warming up");
  });
  queue();  // The GPU is busy with this while the timed runs are queued behind it.
  start.Record(stream);
  for (int i = 0; i < iterations; ++i) queue();
  end.Record(stream);
  end.Wait();
  return end.MillisecondsSince(start) / iterations;
}

Timing TimeOnDevice(const Workload& workload, int iterations) {
  const cuda::Stream stream;
  cuda::PoolAllocator allocator;
  cuda::Workspace workspace(stream.get(), allocator);
  const cuda::Staging staging(workload.batch(), workspace);
  staging.CopyInputs(stream.get());
  for (const Work& work : staging.staged()) {
    cuda::Check(cudaMemsetAsync(work.output.data, 0xff, work.output.shape.bytes(), stream.get()),
                "spoiling the outputs");
  }
  Timing timing;
  const auto time = [&](const std::function<void()>& launch) {
    timing.milliseconds = TimeStream(stream.get(), iterations, launch);
  };
  timing.implementations =
      cuda::Enqueue(staging.staged(), stream.get(), allocator, time).implementations;
  staging.CopyOutputs(stream.get());
  cuda::Check(cudaStreamSynchronize(stream.get()), "downloading the outputs");
  return timing;
}

Timing TimeOnCpu(const Workload& workload, Backend& backend, int iterations) {
  const auto lane = backend.MakeLane();
  Timing timing;
  timing.milliseconds = TimeOnHost(iterations, [&] {
    timing.implementations = lane->Run(workload.batch(), Backlog::kNone).implementations;
  });
  return timing;
}

Timing TimeScalarLoop(const Workload& workload, int iterations) {
  const Plan& plan = *workload.plan(0);
  if (plan.kind.type != SampleType::kF32 || plan.kind.channels != 1 || plan.passes.size() != 1 ||
      plan.passes[0].kernel() == nullptr ||
      std::get<Correlation>(plan.passes[0].operation).epilogue != Epilogue{}) {
    throw Error(Reason::kBadOption, "--impl scalar takes one bare kernel, on f32 of one channel");
  }
  const auto run = [&] { std::ranges::for_each(workload.batch(), FilterWithPlainLoops); };
  return {TimeOnHost(iterations, run), {"scalar"}};
}

Timing TimeThroughPipeline(const Workload& workload, int lanes, int iterations) {
  const auto collector = std::make_shared<Collector>();
  server::Engine engine({MakeCudaBackend()}, {.lanes = lanes},
                        [&](server::TaskPtr task) { collector->OnResult(std::move(task)); });
  Timing timing;
  timing.milliseconds = TimeOnHost(iterations, [&] {
    const std::vector<Work>& batch = workload.batch();
    for (std::size_t i = 0; i < batch.size(); ++i) {
      auto task = std::make_unique<server::ImageTask>();
      task->recipient = collector;
      const ImageView input{const_cast<std::byte*>(batch[i].input.data), batch[i].input.shape};
      task->planes.push_back({workload.plan(i), input, batch[i].output});
      engine.Add(std::move(task));
    }
    for (const Report& report : collector->WaitFor(batch.size())) {
      if (!report.status.ok()) throw Error(report.status);
      timing.implementations = report.implementations;
    }
  });
  return timing;
}

}  // namespace sluice::bench
