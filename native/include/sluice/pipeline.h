#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sluice/array.h"
#include "sluice/recipe.h"
#include "sluice/status.h"

struct CUstream_st;  // What a cudaStream_t points to, so that this needs no CUDA header.

// Filters arrays where they lie, without a server. docs/native.md has examples.
namespace sluice {

// How far the pixels that a result depends on lie from it, on the farther side.
struct Halo {
  int rows = 0;
  int columns = 0;
  int slices = 0;
};

struct RunOptions {
  CUstream_st* stream = nullptr;  // For device arrays. It is of the current GPU.
  // For host arrays. Any thread may ask it, often. Once it is true, Run leaves the rest unwritten.
  std::function<bool()> cancelled{};
};

// A chain of steps that is ready to run. Thread-safe, and copies share one state. Everything here
// throws Error.
class Pipeline {
 public:
  explicit Pipeline(std::vector<Step> steps, Options options = {});

  // A shape may have a depth only where the options say `volume`.
  [[nodiscard]] Shape OutputShape(const Shape& input) const;
  // Whether it makes an image of a volume, whose depth is then 1.
  [[nodiscard]] bool projects() const;
  // Unset where a step depends on position or on the whole image.
  [[nodiscard]] std::optional<Halo> halo() const;

  // Writes each image's result to `output`, which may overlap `input`, and returns any warnings.
  // Both arrays are on the host, or both on the current GPU. Work on a GPU is queued and not waited
  // for: it borrows the arrays until the stream has done it, but not this pipeline. The stream
  // may be capturing a graph.
  // NOLINTNEXTLINE(modernize-use-nodiscard): warnings may be ignored
  std::vector<std::string> Run(const ConstArrayView& input, const ArrayView& output,
                               const RunOptions& options = {}) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// Sets the threads that work on the host from now on, for the whole process. Zero, the default, is
// one for each core.
void SetThreads(int count);

}  // namespace sluice
