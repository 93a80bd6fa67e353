#pragma once

#include <cstring>
#include <memory>

#include "codecs/gpu/queue.h"
#include "codecs/gpu/team.h"

#ifdef __CUDACC__
#include "kernels/cuda/runtime/runtime.h"
#endif

// LaunchTeams for a GPU; or, where a kernels.cu is compiled as plain C++, for the host.
namespace sluice::codecs {

template <class Job>
SLUICE_HOST_DEVICE void RunTeam(const Job* jobs, const std::uint32_t* ends, unsigned count,
                                unsigned team, typename Job::Shared& shared) {
  const unsigned first = FirstAbove(ends, count, team);
  const Job job = jobs[first];  // A copy, which no store can be taken to change.
  job(Team<Job::kLanes>(team - (first > 0 ? ends[first - 1] : 0)), shared);
}

#ifdef __CUDACC__

template <class Job>
__global__ void __launch_bounds__(Job::kLanes)
    TeamKernel(const Job* jobs, const std::uint32_t* ends, unsigned count) {
  __shared__ typename Job::Shared shared;
  RunTeam(jobs, ends, count, blockIdx.x, shared);
}

template <class Job>
void LaunchTeams(Queue& queue, const Job* jobs, const std::uint32_t* ends, unsigned count,
                 unsigned teams) {
  auto* stream = static_cast<cudaStream_t>(queue.Flush());
  TeamKernel<<<teams, Job::kLanes, 0, stream>>>(jobs, ends, count);
  cuda::Check(cudaGetLastError(), "launching a codec's kernel");
}

#else

template <class Job>
void LaunchTeams(Queue& /*queue*/, const Job* jobs, const std::uint32_t* ends, unsigned count,
                 unsigned teams) {
  const auto shared = std::make_unique<typename Job::Shared>();
  while (teams-- > 0) {
    std::memset(static_cast<void*>(shared.get()), 0xA5, sizeof *shared);
    RunTeam(jobs, ends, count, teams, *shared);
  }
}

#endif

}  // namespace sluice::codecs

#define SLUICE_KERNEL(Job) \
  template void LaunchTeams(Queue&, const Job*, const std::uint32_t*, unsigned, unsigned)
