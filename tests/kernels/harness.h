#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "bench/reference/image.h"
#include "common/filters/chain.h"
#include "kernels/backend.h"

namespace sluice::testing {

using reference::Image;
using enum SampleType;

// An image, and what is to be done to it.
struct Task {
  Image input;
  std::vector<Step> steps;
  Options options;  // The implementation is the test's.
  int orientation = 1;
  std::optional<ChannelLayout> layout;
};

Image Noise(const Shape& shape, std::uint32_t seed = 1);
// A square kernel of random taps.
Step DenseStep(int size, std::uint32_t seed = 1);
Image Cut(const Image& image, const Rect& part);
void Paste(const Image& cut, const Rect& part, Image& image);

// A test that is repeated for each implementation, and skips where that needs a GPU it lacks.
class ImplementationTest : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;

  // Whether the implementation should take these steps, by the tests' own table. The test fails
  // where the back end disagrees.
  [[nodiscard]] bool CanRun(const Task& task) const;

  // Runs the tasks as one batch, on a lane for each thread. Throws the first failure of an image.
  std::vector<Image> Run(const std::vector<Task>& tasks, BatchOutcome* outcome = nullptr);

  // The samples of the result.
  std::vector<double> Filter(const Image& input, const std::vector<std::string>& steps,
                             const Options& options = {});

  [[nodiscard]] std::shared_ptr<const Plan> PlanOf(const Task& task) const;

  Backend* backend_ = nullptr;
};

std::vector<std::string> EveryImplementation();
std::string TestName(const ::testing::TestParamInfo<std::string>& info);

}  // namespace sluice::testing
