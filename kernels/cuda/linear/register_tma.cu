// `register` for a stack of grey f32 images, with the tiles moved by the tensor memory accelerator.
//
// Where a kernel is near both the memory's and the arithmetic's limit, the few hundred instructions
// with which a thread finds, loads and stores its tile are what is left to save. From sm_90 on, one
// instruction moves a whole tile, clipped at the image's edges.

#include <cuda.h>
#include <cudaTypedefs.h>

#include <array>
#include <cuda/ptx>

#include "kernels/cuda/linear/forms.h"
#include "kernels/cuda/linear/register_window.cuh"
#include "kernels/cuda/pacer.h"
#include "kernels/cuda/runtime/driver.h"
#include "kernels/cuda/tuning.h"
#include "sluice/status.h"

namespace sluice::cuda {
namespace {

constexpr int kWarps = kTileWidth / kRunOutputs;
constexpr Extent kTile{kTileWidth, kWarp};
constexpr int kMostGridSide = 65535;
// A warp's sums leave as a box whose rows are 128 bytes, the unit that the hardware swizzles.
constexpr Extent kBox{kRunOutputs, kWarp};
static_assert(kBox.width * sizeof(float) == 128);

constexpr Extent PlaneOf(int size, int halo_width) {
  return {OddPitch(kTile.width + halo_width), kTile.height + size - 1};
}

struct Stacks {
  CUtensorMap input;
  CUtensorMap output;
};

// The grid is tiles across, tiles down, images.
template <int kSize>
__global__ void __launch_bounds__(kWarp* kWarps, RunBlocks(SumsInParts(kSize)))
    TmaKernel(const __grid_constant__ DeviceBatch batch, const __grid_constant__ Stacks stacks,
              const __grid_constant__ RowTaps<kSize> taps) {
#if __CUDA_ARCH__ >= 900
  namespace ptx = ::cuda::ptx;
  constexpr Extent kPlane = PlaneOf(kSize, Halo<kSize>::kWidth);
  __shared__ alignas(1024) float plane[kPlane.width * kPlane.height];
  __shared__ std::uint64_t loaded;
  const int image = static_cast<int>(blockIdx.z);
  const int x = static_cast<int>(blockIdx.x) * kTile.width;
  const int y = static_cast<int>(blockIdx.y) * kTile.height;
  const Window window{x - Halo<kSize>::kLeft, y - kSize / 2, kPlane.width, kPlane.height};

  if (ThreadIndex() == 0) {
    ptx::mbarrier_init(&loaded, 1);
    ptx::fence_proxy_async();
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &loaded,
                                   sizeof plane);
    ptx::cp_async_bulk_tensor(ptx::space_shared, ptx::space_global, plane, &stacks.input,
                              {window.x, window.y, image}, &loaded);
  }
  __syncthreads();
  while (!ptx::mbarrier_try_wait_parity(&loaded, 0)) {
  }

  // What lies outside the image has come as zeros.
  const Extent size{batch.first.width, batch.first.height};
  if ((batch.border != Border::kConstant || batch.outside != 0) && !IsInside(window, size)) {
    const Tile tile{
        RegularImage(batch, image),        image, 0, x, y, min(x + kTile.width, size.width),
        min(y + kTile.height, size.height)};
    const Window needed = Halo<kSize>::Around(tile);
    LoadFrame<kPlane.width, kWarps>(batch, tile, needed, PartInside(needed, size), plane);
    __syncthreads();
  }

  const int lane = static_cast<int>(threadIdx.x);
  const int left = static_cast<int>(threadIdx.y) * kRunOutputs;
  float sums[kRunOutputs] = {};
  AddRows<kPlane.width>(plane + lane * kPlane.width + left, taps, kSize, sums);
  ApplyEpilogue<kRunOutputs>(batch.epilogue, sums);

  __syncthreads();
  float* box = plane + left * kBox.height;
#pragma unroll
  for (int i = 0; i < kRunOutputs; i += 4) {
    WriteVector(box + lane * kBox.width + (i ^ (lane % 8 * 4)), sums + i);
  }
  ptx::fence_proxy_async();
  __syncwarp();
  if (lane != 0) return;
  ptx::cp_async_bulk_tensor(ptx::space_global, ptx::space_shared, &stacks.output,
                            {x + left, y, image}, box);
  ptx::cp_async_bulk_commit_group();
  ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>());  // Shared memory ends with the block.
#endif
}

CUtensorMap DescribeStack(const DeviceBatch& batch, const std::byte* pixels, unsigned image_step,
                          Extent box, CUtensorMapSwizzle swizzle) {
  static const auto encode =
      DriverFunction<PFN_cuTensorMapEncodeTiled_v12000>("cuTensorMapEncodeTiled", 12000);
  const cuuint64_t width = batch.first.width;
  const cuuint64_t height = batch.first.height;
  const std::array<cuuint64_t, 3> sides{width, height, static_cast<cuuint64_t>(batch.image_count)};
  const std::array<cuuint64_t, 2> strides{
      width * sizeof(float), batch.image_count > 1 ? image_step : width * height * sizeof(float)};
  const std::array<cuuint32_t, 3> box_sides{box.width + 0U, box.height + 0U, 1};
  const std::array<cuuint32_t, 3> every_element{1, 1, 1};
  CUtensorMap map{};
  if (encode(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 3, const_cast<std::byte*>(pixels), sides.data(),
             strides.data(), box_sides.data(), every_element.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
             swizzle, CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
             CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) != CUDA_SUCCESS) {
    throw Error(Reason::kInternal, "the driver refused to describe the images as a tensor");
  }
  return map;
}

template <int kSize>
Launch PrepareTma(const PassBatch& batch, Workspace& workspace) {
  const DeviceBatch table = UploadBatch(batch, kTile, workspace);
  const Stacks stacks{
      DescribeStack(table, table.first.input, table.input_step, PlaneOf(kSize, Halo<kSize>::kWidth),
                    CU_TENSOR_MAP_SWIZZLE_NONE),
      DescribeStack(table, table.first.output, table.output_step, kBox,
                    CU_TENSOR_MAP_SWIZZLE_128B)};
  const dim3 grid(table.first.tiles_across.value, DivideUp(table.first.height, kTile.height),
                  table.image_count);
  // The launch is not cut: with so few taps, all that fits a GPU's memory is about one piece.
  const double load = LoadOf(table, kLightOutput + kSize * kSize, workspace.device());
  return [=, taps = RowTaps<kSize>(batch.kernel()), &workspace] {
    workspace.pacer().Admit(load);
    TmaKernel<kSize><<<grid, dim3(kWarp, kWarps), 0, workspace.stream()>>>(table, stacks, taps);
    Check(cudaGetLastError(), "launching a kernel");
  };
}

}  // namespace

Prepare* FindTmaRegister(const PassBatch& batch) {
  const PassSettings& settings = batch.settings;
  const PassImage& first = batch.images.front();
  const bool applies = settings.channels == 1 && settings.input_type == SampleType::kF32 &&
                       settings.output_type == SampleType::kF32 &&
                       !settings.epilogue.reads_input() && first.width % 4 == 0 &&
                       DivideUp(first.height, kWarp) <= kMostGridSide &&
                       batch.images.size() <= kMostGridSide && batch.kernel().IsCentredSquare() &&
                       batch.IsStack() && batch.SharesTaps();
  if (!applies) return nullptr;
  return FindInstance(batch.kernel().width(), TmaSizes{},
                      [](auto size) -> Prepare* { return PrepareTma<decltype(size)::value>; });
}

}  // namespace sluice::cuda
