#include "tests/kernels/harness.h"

#include <algorithm>
#include <cctype>

#include "bench/reference/reference.h"
#include "kernels/cpu/cpu_backend.h"
#include "kernels/cuda/cuda_backend.h"
#include "kernels/cuda/linear/selection.h"
#include "tests/gpu.h"

namespace sluice::testing {
namespace {

// What docs/kernels.md says that each implementation takes.
bool ShouldTake(const std::string& name, const Correlation& correlation) {
  if (name == "auto" || name == "cpu") return true;
  const Kernel& kernel = *correlation.kernel;
  if (name == "separable") return kernel.separable();
  if (name == "tensor") return std::max(kernel.width(), kernel.height()) <= 97;
  const bool needs_exact_sums = correlation.sampling.premultiply || correlation.direct;
  if (name == "running-sum") {
    const auto flat = [](auto taps) { return std::ranges::min(taps) == std::ranges::max(taps); };
    return !needs_exact_sums && kernel.separable() && flat(kernel.row()) && flat(kernel.column());
  }
  if (name.starts_with("register:outputs")) return kernel.bounds() == Rect{-5, -5, 11, 11};
  if (name.starts_with("shared")) {
    const int tile = name.starts_with("shared:tile=") ? std::stoi(name.substr(12)) : 16;
    return (tile + kernel.width() - 1) * (tile + kernel.height() - 1) * sizeof(float) <= 48 << 10;
  }
  return kernel.tap_count() <= 1023 * 1023 && !(name == "fft" && needs_exact_sums);
}

}  // namespace

Image Noise(const Shape& shape, std::uint32_t seed) {
  Image image(shape);
  reference::FillWithNoise(image.view(), seed);
  return image;
}

Step DenseStep(int size, std::uint32_t seed) {
  const std::vector<double> taps =
      reference::ToDoubles(Noise({size, size, 1, SampleType::kF32}, seed).view());
  return {"kernel", Taps{size, size, {taps.begin(), taps.end()}}};
}

Image Cut(const Image& image, const Rect& part) {
  Image cut({part.width, part.height, image.shape.channels, image.shape.type});
  const std::size_t row = cut.shape.row_bytes();
  for (int y = 0; y < part.height; ++y) {
    std::copy_n(&image.bytes[(part.y + y) * image.shape.row_bytes() + part.x * (row / part.width)],
                row, &cut.bytes[y * row]);
  }
  return cut;
}

void Paste(const Image& cut, const Rect& part, Image& image) {
  const std::size_t row = cut.shape.row_bytes();
  for (int y = 0; y < part.height; ++y) {
    std::copy_n(&cut.bytes[y * row], row,
                &image.bytes[(part.y + y) * image.shape.row_bytes() + part.x * (row / part.width)]);
  }
}

void ImplementationTest::SetUp() {
  static const std::unique_ptr<Backend> cpu = MakeCpuBackend(std::make_shared<Cores>(3));
  backend_ = cpu.get();
  if (GetParam() == "cpu") return;
  SKIP_WITHOUT_GPU();
  const int sm = cuda::CurrentTarget().sm;
  if (GetParam() == "tensor" && sm < 80) GTEST_SKIP() << "no tensor cores that it can use";
  // A build for an older architecture gets no more shared memory than that has.
  cuda::DeviceAttributes device = cuda::CurrentAttributes();
  device.shared_bytes = std::min(device.shared_bytes, cuda::ArchitectureOf(sm).shared_bytes);
  static const std::unique_ptr<Backend> cuda = MakeCudaBackend({.attributes = device});
  backend_ = cuda.get();
}

std::shared_ptr<const Plan> ImplementationTest::PlanOf(const Task& task) const {
  Options options = task.options;
  options.implementation = GetParam();
  const Shape& shape = task.input.shape;
  return Chain(task.steps, options)
      .PlanFor({shape.type, shape.channels, options.alpha == AlphaMode::kAuto,
                options.output_type.value_or(shape.type), task.orientation, options.nodata, true,
                task.layout});
}

bool ImplementationTest::CanRun(const Task& task) const {
  const auto plan = PlanOf(task);
  const bool should = std::ranges::all_of(plan->passes, [&](const Pass& pass) {
    const auto* correlation = std::get_if<Correlation>(&pass.operation);
    return correlation == nullptr || ShouldTake(GetParam(), *correlation);
  });
  if (should) {
    EXPECT_NO_THROW(backend_->Check(*plan));
  } else {
    EXPECT_THROW(backend_->Check(*plan), Error);
  }
  return should;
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
                     outputs.emplace_back(plan.OutputShape(task.input.shape)).view()});
    Work& work = batch.back();
    work.scratch = scratch.emplace_back(backend_->MemoryFor(work).scratch_bytes).data();
  }
  thread_local const Backend* owner = nullptr;
  thread_local std::unique_ptr<Lane> lane;
  if (std::exchange(owner, backend_) != backend_) lane = backend_->MakeLane();
  const BatchOutcome result = lane->Run(batch, Backlog::kSome);
  if (outcome != nullptr) *outcome = result;
  for (const auto& [index, status] : result.failures) throw Error(status);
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
