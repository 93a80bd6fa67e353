#include "tests/kernels/harness.h"

#include <algorithm>
#include <cctype>

#include "bench/reference/reference.h"
#include "common/base/cores.h"
#include "kernels/cuda/selection.h"

namespace sluice::testing {

void ImplementationTest::SetUp() {
  static const std::unique_ptr<Backend> cpu = MakeCpuBackend(std::make_shared<Cores>(3));
  backend_ = cpu.get();
  if (GetParam() == "cpu") return;
  try {
    static const std::unique_ptr<Backend> cuda = MakeCudaBackend();
    backend_ = cuda.get();
  } catch (const Error& error) {
    // A GPU that is there but fails its first launch is a failure.
    ASSERT_TRUE(std::string_view(error.what()).starts_with("no usable GPU")) << error.what();
    GTEST_SKIP() << error.what();
  }
}

std::shared_ptr<const Plan> ImplementationTest::PlanOf(const Task& task) const {
  Options options = task.options;
  options.implementation = GetParam();
  const Shape& shape = task.input.shape;
  return Chain(task.steps, options)
      .PlanFor({shape.type, shape.channels, options.alpha == AlphaMode::kAuto,
                options.output_type.value_or(shape.type)});
}

bool ImplementationTest::CanRun(const Task& task) const {
  const auto plan = PlanOf(task);
  try {
    backend_->Check(*plan);
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::vector<Image> ImplementationTest::Run(const std::vector<Task>& tasks, BatchOutcome* outcome) {
  std::vector<std::shared_ptr<const Plan>> plans;
  std::vector<Image> outputs;
  std::vector<std::vector<std::byte>> scratch;
  std::vector<Work> batch;
  for (const Task& task : tasks) {
    const Plan& plan = *plans.emplace_back(PlanOf(task));
    EXPECT_TRUE(plan.BatchesWith(*plans.front()));
    batch.push_back({&plan, task.input.view(),
                     outputs.emplace_back(plan.OutputShape(task.input.shape)).view(),
                     scratch.emplace_back(backend_->ScratchBytes(plan, task.input.shape)).data()});
  }
  thread_local const Backend* owner = nullptr;
  thread_local std::unique_ptr<Lane> lane;
  if (std::exchange(owner, backend_) != backend_) lane = backend_->MakeLane();
  const BatchOutcome result = lane->Run(batch);
  if (outcome != nullptr) *outcome = result;
  for (const auto& [index, status] : result.failures) throw Error(status.reason, status.message);
  return outputs;
}

std::vector<double> ImplementationTest::Filter(const Image& input,
                                               const std::vector<std::string>& steps,
                                               const Options& options) {
  Task task{input, {}, options};
  for (const std::string& text : steps) task.steps.push_back({text});
  return reference::ToDoubles(Run({task}).front().view());
}

std::vector<std::string> EveryImplementation() {
  std::vector<std::string> names = cuda::ImplementationNames();
  names.emplace_back("cpu");
  return names;
}

std::string TestName(const ::testing::TestParamInfo<std::string>& info) {
  std::string name = info.param;
  std::ranges::replace_if(name, [](char letter) { return std::isalnum(letter) == 0; }, '_');
  return name;
}

}  // namespace sluice::testing
