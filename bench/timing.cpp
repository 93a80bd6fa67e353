#include "bench/timing.h"

#include <algorithm>
#include <chrono>
#include <semaphore>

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

class Collector final : public server::Recipient {
 public:
  void OnResult(server::JobPtr /*job*/) override { answered.release(); }

  std::counting_semaphore<> answered{0};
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
                        [&](server::JobPtr job) { collector->OnResult(std::move(job)); });
  Timing timing;
  timing.milliseconds = TimeOnHost(iterations, [&] {
    std::vector<server::JobPtr> jobs;
    for (const Work& work : workload.batch()) {
      const auto job = std::make_shared<server::Job>();
      job->recipient = collector;
      job->plan = workload.plan(jobs.size());
      job->input = {const_cast<std::byte*>(work.input.data), work.input.shape};
      job->output = {work.output.data, work.output.shape};
      engine.Add(jobs.emplace_back(job));
    }
    for (std::size_t i = 0; i < jobs.size(); ++i) collector->answered.acquire();
    for (const server::JobPtr& job : jobs) {
      if (!job->report.status.ok())
        throw Error(job->report.status.reason, job->report.status.message);
      timing.implementations = job->report.implementations;
    }
  });
  return timing;
}

}  // namespace sluice::bench
