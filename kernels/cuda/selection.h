#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernels/cuda/implementations.h"

// Which implementation runs a pass: the one that a plan names, or the fastest.
namespace sluice::cuda {

struct Choice {
  std::string_view name;
  Prepare* prepare;
};

// The usual names, `auto` included.
std::vector<std::string> ImplementationNames();
// Those that change one thing in an implementation, to measure what it is worth: `shared:tile=8`.
std::vector<std::string> StudyNames();
// Either of these, or another name for one, such as `variant3`.
bool IsImplementation(std::string_view name);

// `name` is not `auto`. Throws kBadOption where it cannot run this correlation.
Choice Named(std::string_view name, const Correlation& correlation);

Choice Fastest(const PassBatch& batch);

// A pass of another kind, ready to run. The name is empty for one that only ends or joins others.
struct Prepared {
  std::string_view name;
  Launch launch;
};
Prepared PrepareOther(const PassBatch& batch, const Operation& operation, Workspace& workspace);

}  // namespace sluice::cuda
