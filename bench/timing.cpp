#include "bench/timing.h"

#include <chrono>
#include <semaphore>

#include "kernels/cuda/program.h"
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
  cuda::Workspace workspace;
  const cuda::Program program(workload.batch(), workspace);
  program.Upload();
  for (std::size_t i = 0; i < workload.batch().size(); ++i) {
    cuda::Check(cudaMemsetAsync(program.outputs()[i], 0xff,
                                workload.batch()[i].output.shape.bytes(), workspace.stream()),
                "spoiling the outputs");
  }
  const double milliseconds = TimeStream(workspace.stream(), iterations, [&] { program.Run(); });
  program.Download();
  cuda::Check(cudaStreamSynchronize(workspace.stream()), "downloading the outputs");
  return {milliseconds, program.Outcome().implementations};
}

Timing TimeOnCpu(const Workload& workload, Backend& backend, int iterations) {
  const auto lane = backend.MakeLane();
  Timing timing;
  timing.milliseconds = TimeOnHost(
      iterations, [&] { timing.implementations = lane->Run(workload.batch()).implementations; });
  return timing;
}

Timing TimeThroughPipeline(const Workload& workload, int lanes, int iterations) {
  const auto collector = std::make_shared<Collector>();
  server::Engine engine(MakeCudaBackend(), lanes,
                        [&](server::JobPtr job) { collector->OnResult(std::move(job)); });
  Timing timing;
  timing.milliseconds = TimeOnHost(iterations, [&] {
    std::vector<server::JobPtr> jobs;
    for (const Work& work : workload.batch()) {
      const auto job = std::make_shared<server::Job>();
      job->recipient = collector;
      job->plan = workload.plan(jobs.size());
      job->input = {const_cast<std::byte*>(work.input.data), work.input.shape};
      job->output = work.output;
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
