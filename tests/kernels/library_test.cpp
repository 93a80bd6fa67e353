// The back ends without a server: views with strides, and the caller's stream and allocator.

#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <random>
#include <semaphore>

#include "common/plan/sized_plan.h"
#include "kernels/cpu/filter.h"
#include "kernels/cuda/enqueue.h"
#include "tests/gpu.h"
#include "tests/kernels/harness.h"

namespace sluice::testing {
namespace {

constexpr std::byte kPadding{0xab};

const std::vector<std::vector<Step>>& VariedChains() {
  static const std::vector<std::vector<Step>> chains{
      {{"gaussian:sigma=2"}, {"sharpen"}},
      {{"median"}, {"erode:size=5,shape=disk"}},
      {DenseStep(7), {"bilateral:size=5"}, {"sobel:axis=magnitude"}},
      {{"kernel:taps=1 2 3;4 5 7,anchor_x=2,anchor_y=0,normalize=1,border=wrap"}, {"box:size=41"}},
      {{"resize:factor=0.37"}, {"resize:factor=1.3,method=area"}, {"box:border=reflect"}},
      {{"box"}, {"crop:x=9,width=77,height=60"}, {"median"}},
      {{"erode"}, {"grey"}, {"gaussian"}},
      {{"deconvolve:sigma=1,iterations=2"}}};
  return chains;
}

// An image inside a larger block of memory, whose other bytes are kPadding.
struct Padded {
  Padded(const Image& image, std::size_t lead, std::size_t gap)
      : shape(image.shape),
        offset(lead * SampleBytes(shape.type)),
        stride(shape.row_bytes() + gap * SampleBytes(shape.type)),
        bytes(offset + stride * shape.height, kPadding) {
    for (int y = 0; y < shape.height; ++y) {
      std::copy_n(&image.bytes[y * shape.row_bytes()], shape.row_bytes(),
                  &bytes[offset + y * stride]);
    }
  }

  [[nodiscard]] ImageView ViewAt(std::byte* block, MemorySpace space = MemorySpace::kHost) const {
    return {block + offset, shape, stride, space};
  }

  Shape shape;
  std::size_t offset;
  std::size_t stride;
  std::vector<std::byte> bytes;
};

class Views : public ImplementationTest {};

TEST_P(Views, RowsMayHavePaddingWhichIsLeftAlone) {
  for (const std::vector<Step>& steps : VariedChains()) {
    for (const Shape shape : {Shape{301, 170, 3}, Shape{256, 131, 1, SampleType::kF32}}) {
      const Task task{Noise(shape), steps};
      const Image expected = Run({task}).front();
      Padded input(task.input, 3, 5);
      Padded output(Image(expected.shape), 1, 16);
      const auto plan = PlanOf(task);
      Work work{plan.get(), input.ViewAt(input.bytes.data()), output.ViewAt(output.bytes.data())};
      std::vector<std::byte> scratch(backend_->MemoryFor(work).scratch_bytes);
      work.scratch = scratch.data();
      backend_->MakeLane()->Run({&work, 1}, Backlog::kNone);
      EXPECT_TRUE(output.bytes == Padded(expected, 1, 16).bytes) << steps.front().text;
    }
  }
}

// If an operation read more than it says, strips, tiles and halos would all be wrong.
TEST_P(Views, NoPixelOutsideTheInputRectMatters) {
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed): the cases are to repeat
  const auto part_of = [&](int size) {
    const int first = static_cast<int>(random() % 3 == 0 ? 0 : random() % size);
    return Interval{first, std::min(size - first, 1 + static_cast<int>(random() % 30))};
  };
  for (const std::vector<Step>& steps : VariedChains()) {
    const Task task{Noise({150, 140, 3, SampleType::kF32}), steps};
    const Image whole = Run({task}).front();
    const auto plan = PlanOf(task);
    for (int round = 0; round < 6; ++round) {
      const Rect part = Rect()
                            .With(Axis::kX, part_of(whole.shape.width))
                            .With(Axis::kY, part_of(whole.shape.height));
      const Rect needed = SizedPlan(*plan, task.input.shape).InputRect(part);
      Task poisoned{Image(task.input.shape, std::vector<double>(task.input.shape.samples(), kNaN)),
                    steps};
      Paste(Cut(task.input, needed), needed, poisoned.input);
      EXPECT_TRUE(Cut(Run({poisoned}).front(), part).bytes == Cut(whole, part).bytes)
          << steps.front().text << " at " << part.x << ", " << part.y;
    }
  }
}

TEST_P(Views, ThatDoNotFitTheirPlanAreRefused) {
  const Task task{Noise({8, 8, 1, SampleType::kU16}), {{"box"}}};
  const auto plan = PlanOf(task);
  Image output = task.input;
  const auto refusal = [&](const std::function<void(Work&)>& spoil) {
    return [&, spoil] {
      Work work{plan.get(), task.input.view(), output.view()};
      spoil(work);
      backend_->MakeLane()->Run({&work, 1}, Backlog::kNone);
    };
  };
  const auto says = [](const char* text) {
    return ::testing::ThrowsMessage<Error>(::testing::HasSubstr(text));
  };
  EXPECT_THAT(refusal([](Work& work) { work.input.row_stride = 14; }), says("shorter than a row"));
  EXPECT_THAT(refusal([](Work& work) { work.output.row_stride = 17; }), says("not aligned"));
  EXPECT_THAT(refusal([](Work& work) { work.output.shape.height = 7; }), says("output of image 0"));
  EXPECT_THAT(refusal([](Work& work) { work.input.shape.channels = 2; }), says("other samples"));
  EXPECT_TRUE(output.bytes == task.input.bytes);
}

INSTANTIATE_TEST_SUITE_P(Kernels, Views, ::testing::Values("auto", "cpu"), TestName);

TEST(CpuLibrary, RefusesDeviceMemoryAndTakesAnEmptyBatch) {
  Cores cores(1);
  cpu::Filter({}, cores);
  const auto plan = Chain({{"box"}}, {}).PlanFor({});
  Image image({4, 4});
  Work work{plan.get(), image.view(), image.view()};
  work.input.space = MemorySpace::kDevice;
  EXPECT_THAT([&] { cpu::Filter({&work, 1}, cores); },
              ::testing::ThrowsMessage<Error>(::testing::HasSubstr("device memory")));
}

// Keeps account, and fails on demand.
class TestAllocator final : public cuda::Allocator {
 public:
  ~TestAllocator() override { cudaDeviceSynchronize(); }

  void* Allocate(std::size_t bytes, cudaStream_t stream) override {
    if (calls_until_failure-- == 0) throw Error(Reason::kOutOfMemory, "as the test asked");
    peak = std::max(peak, held += bytes);
    return pool_.Allocate(bytes, stream);
  }
  void Free(void* memory, std::size_t bytes, cudaStream_t stream) noexcept override {
    held -= bytes;
    cudaMemsetAsync(memory, 0xff, bytes, stream);  // Work that is queued later must not need it.
    pool_.Free(memory, bytes, stream);
  }

  int calls_until_failure = -1;
  std::size_t held = 0;
  std::size_t peak = 0;

 private:
  cuda::PoolAllocator pool_;
};

class Enqueue : public ImplementationTest {
 protected:
  // Runs a task on views of device memory, and returns the block that holds its output.
  std::vector<std::byte> OnDevice(const Task& task, std::size_t lead, std::size_t gap,
                                  cudaStream_t stream, TestAllocator& allocator,
                                  const std::function<bool()>& cancelled = Work().cancelled) {
    const auto plan = PlanOf(task);
    const Padded input(task.input, lead, gap);
    Padded output(Image(plan->OutputShape(task.input.shape)), lead, gap);
    TestAllocator pool;
    cuda::Workspace memory(stream, pool);
    std::byte* result = memory.Upload(output.bytes);
    const Work work{.plan = plan.get(),
                    .input = input.ViewAt(memory.Upload(input.bytes), MemorySpace::kDevice),
                    .output = output.ViewAt(result, MemorySpace::kDevice),
                    .cancelled = cancelled};
    estimate_ = cuda::DeviceBytes(work, cuda::CurrentTarget());
    cuda::Enqueue({&work, 1}, stream, allocator);
    cuda::Copy(output.bytes.data(), result, output.bytes.size(), stream);
    cuda::Check(cudaStreamSynchronize(stream), "testing");
    return output.bytes;
  }

  std::size_t estimate_ = 0;
};

TEST_P(Enqueue, FiltersDeviceViewsOfAnyAlignmentInAnyStream) {
  const cuda::Stream own;
  for (const std::vector<Step>& steps : VariedChains()) {
    const Task task{Noise({304, 170, 3}), steps};
    const Image expected = Run({task}).front();
    for (cudaStream_t stream : {own.get(), cudaStream_t{}, cudaStreamPerThread}) {
      for (const auto& [lead, gap] : {std::pair(0, 0), {1, 0}, {16, 7}}) {
        TestAllocator allocator;
        EXPECT_TRUE(OnDevice(task, lead, gap, stream, allocator) ==
                    Padded(expected, lead, gap).bytes)
            << steps.front().text;
        EXPECT_EQ(allocator.held, 0);
      }
    }
  }
}

TEST_P(Enqueue, TakesABatchOfHostViewsInTheDefaultStream) {
  const Task task{Noise({50, 40, 3}), {{"box"}}};
  const auto plan = PlanOf(task);
  std::vector<Image> outputs(2, Image(task.input.shape));
  const std::vector<Work> batch{{plan.get(), task.input.view(), outputs[0].view()},
                                {plan.get(), task.input.view(), outputs[1].view()}};
  TestAllocator allocator;
  EXPECT_THAT(cuda::Enqueue({}, nullptr, allocator).implementations, ::testing::IsEmpty());
  cuda::Enqueue(batch, nullptr, allocator);
  cuda::Check(cudaStreamSynchronize(nullptr), "testing");
  for (const Image& output : outputs) EXPECT_TRUE(output.bytes == Run({task}).front().bytes);
}

TEST_P(Enqueue, ReturnsWhileItsStreamIsHeldUp) {
  const Task task{Noise({64, 64}), {{"gaussian"}, {"median"}}};
  const auto plan = PlanOf(task);
  const Image expected = Run({task}).front();  // Which also loads the kernels, as that may wait.
  const cuda::Stream stream;
  TestAllocator allocator;
  cuda::Workspace memory(stream.get(), allocator);
  const Shape& shape = task.input.shape;
  const Work work{plan.get(),
                  {memory.Upload(task.input.bytes), shape, 0, MemorySpace::kDevice},
                  {memory.Allocate(shape.bytes()), shape, 0, MemorySpace::kDevice}};
  std::binary_semaphore gate(0);
  const auto wait_at = [](void* semaphore) {
    std::ignore =
        static_cast<std::binary_semaphore*>(semaphore)->try_acquire_for(std::chrono::seconds(20));
  };
  cuda::Check(cudaLaunchHostFunc(stream.get(), wait_at, &gate), "testing");
  cuda::Enqueue({&work, 1}, stream.get(), allocator);
  EXPECT_EQ(cudaStreamQuery(stream.get()), cudaErrorNotReady);
  gate.release();
  Image output(shape);
  cuda::Copy(output.bytes.data(), work.output.data, shape.bytes(), stream.get());
  stream.Drain();
  EXPECT_TRUE(output.bytes == expected.bytes);
}

TEST_P(Enqueue, TakesNoMoreMemoryThanItSaysAndNotMuchLess) {
  std::vector<std::vector<Step>> chains = VariedChains();
  chains.insert(chains.end(), {{DenseStep(65), DenseStep(129)},
                               {DenseStep(700)},
                               {{"box:size=301"}},
                               {{"deconvolve:sigma=6,iterations=30"}}});
  for (const std::vector<Step>& steps : chains) {
    TestAllocator allocator;
    OnDevice({Noise({1500, 1000, 3}), steps}, 1, 0, nullptr, allocator);
    EXPECT_LE(allocator.peak, estimate_) << steps.front().text;
    EXPECT_GE(allocator.peak, estimate_ * 9 / 10) << steps.front().text;
  }
}

TEST_P(Enqueue, GivesAllBackWhereverTheAllocatorFails) {
  for (const std::vector<Step>& steps : VariedChains()) {
    const Task task{Noise({100, 90, 3}), steps};
    int failures = 0;
    for (bool failed = true; failed; failures += failed ? 1 : 0) {
      TestAllocator allocator;
      allocator.calls_until_failure = failures;
      try {
        EXPECT_TRUE(OnDevice(task, 1, 0, nullptr, allocator) ==
                    Padded(Run({task}).front(), 1, 0).bytes);
        failed = false;
      } catch (const Error& error) {
        ASSERT_EQ(error.reason(), Reason::kOutOfMemory);
      }
      ASSERT_EQ(allocator.held, 0);
    }
    EXPECT_GE(failures, 3);
  }
}

TEST_P(Enqueue, QueuesNoKernelForCancelledWork) {
  const Task task{Noise({64, 64}), {{"box"}}};
  TestAllocator allocator;
  EXPECT_TRUE(OnDevice(task, 0, 0, nullptr, allocator, [] { return true; }) ==
              Image(task.input.shape).bytes);
}

INSTANTIATE_TEST_SUITE_P(Kernels, Enqueue, ::testing::Values("auto"), TestName);

}  // namespace
}  // namespace sluice::testing
