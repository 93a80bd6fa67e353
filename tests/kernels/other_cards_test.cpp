// What the back end does where a device answers otherwise, and with the largest windows.

#include <gmock/gmock.h>

#include <cmath>

#include "bench/reference/reference.h"
#include "kernels/cpu/cpu_backend.h"
#include "kernels/cuda/cuda_backend.h"
#include "kernels/cuda/enqueue.h"
#include "kernels/cuda/pacer.h"
#include "kernels/cuda/staging.h"
#include "kernels/mark.h"
#include "tests/gpu.h"
#include "tests/kernels/harness.h"

namespace sluice::testing {
namespace {

TEST(Copies, GoOneByOneWhereTheDeviceHasOtherAddressesForHostMemory) {
  EXPECT_TRUE(cuda::CopiesAsBatch(2, cudaStreamPerThread, {.uses_host_pointers = true}));
  EXPECT_FALSE(cuda::CopiesAsBatch(2, cudaStreamPerThread, {.uses_host_pointers = false}));
}

TEST(Marks, ErasePixelsAndShowWhereAnyWordIsLeft) {
  const Mark mark = Mark::Random();
  std::vector memory(8003, std::byte{7});
  EXPECT_FALSE(mark.IsLeftIn(memory));
  mark.Fill(memory);
  EXPECT_NE(memory.back(), std::byte{7});
  std::fill_n(memory.begin(), 7992, std::byte{7});
  EXPECT_TRUE(mark.IsLeftIn(memory));
}

TEST(Marks, OnAGpuShowJustTheImagesThatAreNotWhollyWritten) {
  SKIP_WITHOUT_GPU();
  constexpr std::size_t kSlot = 1 << 20;
  const auto memory = MakeCudaMemory(0);
  const auto arena = memory->Allocate(300 * kSlot);
  cuda::Check(cudaMemset(arena.get(), 7, 300 * kSlot), "testing");
  cuda::Check(cudaDeviceSynchronize(), "testing");
  std::vector<ImageView> images;
  images.reserve(300);
  for (int i = 0; i < 300; ++i) images.push_back({arena.get() + i * kSlot, {301 + i, 511, 3}});
  const auto marker = memory->MakeMarker();
  marker->Fill(images);

  const std::size_t first_bytes = images.front().shape.bytes();
  std::vector<std::byte> first(first_bytes + 1);
  memory->Download({arena.get(), {static_cast<int>(first.size()), 1}}, first.data());
  EXPECT_NE(first[first_bytes - 1], std::byte{7});
  EXPECT_EQ(first[first_bytes], std::byte{7});

  std::vector<bool> expected;
  for (const ImageView& image : images) {
    const std::size_t index = expected.size();
    const std::size_t gap = index % 3 == 0 ? 16 : 0;
    const std::size_t at = (image.shape.bytes() - gap) * index / 297 % image.shape.bytes();
    cuda::Check(cudaMemset(image.data, 1, at), "testing");
    cuda::Check(cudaMemset(image.data + at + gap, 1, image.shape.bytes() - at - gap), "testing");
    expected.push_back(gap > 0);
  }
  cuda::Check(cudaDeviceSynchronize(), "testing");
  EXPECT_EQ(marker->FindUnwritten(images), expected);
}

class OtherCards : public ImplementationTest {
 protected:
  // The real card, said to be the least that the back end takes.
  static cuda::DeviceAttributes Least() {
    return {.multiprocessors = 1,
            .memory_bytes = std::size_t{1} << 30,
            .memory_pools = false,
            .uses_host_pointers = false};
  }

  std::vector<Image> RunOn(Backend& backend, const std::vector<Task>& tasks) {
    std::vector<std::shared_ptr<const Plan>> plans;
    std::vector<Image> outputs;
    std::vector<std::vector<std::byte>> scratch;
    std::vector<Work> batch;
    for (const Task& task : tasks) {
      const Plan& plan = *plans.emplace_back(PlanOf(task));
      Work& work =
          batch.emplace_back(&plan, task.input.view(),
                             outputs.emplace_back(plan.OutputShape(task.input.shape)).view());
      work.scratch = scratch.emplace_back(backend.MemoryFor(work).scratch_bytes).data();
    }
    backend.MakeLane()->Run(batch, Backlog::kNone);
    return outputs;
  }

  // `tolerance` is for floats. Integers may then differ by one.
  static void ExpectClose(const Image& got, const Image& wanted, double tolerance) {
    if (tolerance > 0 && got.shape.type != SampleType::kF32) tolerance = 1;
    EXPECT_THAT(reference::ToDoubles(got.view()),
                ::testing::Pointwise(::testing::NanSensitiveDoubleNear(tolerance),
                                     reference::ToDoubles(wanted.view())));
  }

  static Image WithNaNs(const Shape& shape) {
    std::vector<double> samples = reference::ToDoubles(Noise(shape).view());
    for (std::size_t i = 0; i < 90; i += 7) samples[i] = kNaN;
    return {shape, samples};
  }

  std::unique_ptr<Backend> cpu_ = MakeCpuBackend(std::make_shared<Cores>());
};

TEST_P(OtherCards, WorkInPiecesGivesTheSameBits) {
  // The first rungs multiply a box out, and one multiprocessor would take minutes over a large one.
  const bool slow = GetParam() == "naive" || GetParam() == "coalesced" || GetParam() == "texture";
  const std::vector<Task> tasks{
      {Noise({700, 500, 3}), {DenseStep(41)}},
      {Noise({20, 20, 700, SampleType::kF32}), {DenseStep(61)}},
      {WithNaNs({700, 500, 1, SampleType::kF32}), {DenseStep(91)}},
      {Noise({900, 700, 3}), {{slow ? "box:size=15" : "box:size=301"}}},
      {Noise({300, 200, 3}), {{"deconvolve:sigma=2,iterations=30"}}},
      {Noise({700, 500, 3}), {{"bilateral:size=21"}, {"median:size=31"}}}};
  cuda::DeviceAttributes small = cuda::CurrentAttributes();
  small.multiprocessors = 1;
  small.watchdog = true;
  const cuda::Stream stream;
  cuda::PoolAllocator allocator;
  int waits = 0;
  for (const Task& task : tasks) {
    if (!CanRun(task) || (GetParam() == "fft" && &task == &tasks[2])) continue;
    const auto plan = PlanOf(task);
    Image output(task.input.shape);
    const Work work{plan.get(), task.input.view(), output.view()};
    cuda::Pacer pacer(small, {&work, 1}, [&] {
      ++waits;
      cuda::WaitFor(stream.get());
    });
    cuda::Enqueue({&work, 1}, cuda::Workspace(stream.get(), allocator, small, &pacer),
                  [](const std::function<void()>& launch) { launch(); });
    stream.Drain();
    EXPECT_TRUE(output.bytes == Run({task}).front().bytes) << "task " << &task - tasks.data();
  }
  EXPECT_GT(waits, 5);
}

INSTANTIATE_TEST_SUITE_P(Kernels, OtherCards,
                         ::testing::Values("auto", "naive", "coalesced", "texture", "shared",
                                           "register", "separable", "running-sum", "fft", "tensor"),
                         TestName);

class LeastCard : public OtherCards {};

TEST_P(LeastCard, FiltersBatchesOfPinnedImagesAgainAndAgain) {
  const auto least = MakeCudaBackend({.attributes = Least()});
  const auto lane = least->MakeLane();
  std::uint32_t seed = 0;
  for (const char* step : {"gaussian:sigma=30", "disk:radius=20", "erode:size=61,shape=disk",
                           "deconvolve:sigma=1", "median:size=5"}) {
    for (const int side : {64, 900, 64}) {
      const Task task{Noise({side, side, 3}, ++seed), {{step}}};
      const auto plan = PlanOf(task);
      const Shape& shape = task.input.shape;
      std::vector<std::byte> memory(4 * shape.bytes());
      const auto pin = least->Pin(memory);
      const auto place = [&](int index) {
        return ImageView{&memory[index * shape.bytes()], shape};
      };
      for (const int index : {0, 1}) std::ranges::copy(task.input.bytes, place(index).data);
      const std::vector<Work> batch{{plan.get(), place(0), place(2)},
                                    {plan.get(), place(1), place(3)}};
      lane->Run(batch, Backlog::kNone);
      const Image wanted = RunOn(*cpu_, {task}).front();
      for (const int index : {2, 3}) {
        Image got(shape);
        std::copy_n(place(index).data, shape.bytes(), got.bytes.begin());
        ExpectClose(got, wanted, 1);
      }
    }
  }
}

TEST_P(LeastCard, ReusesMemoryOnlyInItsStream) {
  cuda::PoolAllocator allocator(Least());
  const cuda::Stream one;
  const cuda::Stream other;
  void* block = allocator.Allocate(1000, one.get());
  allocator.Free(block, 1000, one.get());
  void* second = allocator.Allocate(1000, other.get());
  EXPECT_NE(second, block);
  EXPECT_EQ(allocator.Allocate(900, one.get()), block);
  allocator.Free(block, 900, one.get());
  allocator.Free(second, 1000, other.get());
  EXPECT_THAT([&] { return allocator.Allocate(std::size_t{1} << 50, one.get()); },
              ::testing::Throws<Error>(::testing::Property(&Error::reason, Reason::kOutOfMemory)));
}

TEST_P(LeastCard, IsNotPinnedForOrIsRefusedWhereItSaysSo) {
  EXPECT_FALSE(MakeCudaBackend({.attributes = {{.registers_host_memory = false}}})->pins());
  EXPECT_THAT([] { MakeCudaBackend({.attributes = {{.unified_addressing = false}}}); },
              ::testing::ThrowsMessage<Error>(::testing::HasSubstr("address space")));
}

TEST_P(LeastCard, LargeWindowsAndLongResizesMatchTheCpu) {
  const auto least = MakeCudaBackend({.attributes = Least()});
  const auto check = [&](const char* step, const Image& image, const Options& options,
                         double tolerance) {
    SCOPED_TRACE(step);
    const Image other = Noise({5, 3, image.shape.channels, image.shape.type});
    const std::vector<Task> tasks{{image, {{step}}, options}, {other, {{step}}, options}};
    const std::vector<Image> wanted = RunOn(*cpu_, tasks);
    for (Backend* backend : {least.get(), backend_}) {
      const std::vector<Image> got = RunOn(*backend, tasks);
      for (const int i : {0, 1}) ExpectClose(got[i], wanted[i], tolerance);
    }
  };
  for (const SampleType type : {kU8, kU16, kI16, kF32}) {
    for (const Border border : {Border::kMirror, Border::kConstant}) {
      const Options options{.border = border, .border_value = 1};
      check("median:size=251x231", Noise({270, 35, 2, type}), options, 0);
      check("median:size=1x4095", Noise({3, 5000, 1, type}), options, 0);
      check("dilate:size=251,shape=disk", Noise({400, 20, 2, type}), options, 0);
      check("erode:size=301x201,shape=disk", Noise({20, 400, 1, type}), options, 0);
      check("bilateral:size=231,sigma=60", Noise({37, 21, 4, type}), options, 2e-5);
    }
    check("resize:width=3,height=2,stretch=1", Noise({40'000, 3, 3, type}), {}, 2e-5);
    check("resize:width=3,height=2,stretch=1", Noise({3, 40'000, 4, type}),
          {.alpha = AlphaMode::kAuto}, 1e-4);
  }
  for (const Options& options : {Options{}, Options{.nodata = kNaN}}) {
    check("median:size=231", WithNaNs({300, 9, 1, kF32}), options, 1e-7);
    check("dilate:size=251,shape=disk", WithNaNs({300, 9, 1, kF32}), options, 0);
    check("bilateral:size=231,sigma=60", WithNaNs({300, 3, 3, kF32}), options, 2e-5);
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, LeastCard, ::testing::Values("auto"), TestName);

}  // namespace
}  // namespace sluice::testing
