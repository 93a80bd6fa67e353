// `texture`: the coalesced kernel, reading through a texture object. A two-dimensional texture does
// the address arithmetic, and four of the five borders, in hardware. It needs one channel and
// aligned rows; other images go through a one-dimensional texture, with borders worked out by the
// threads.

#include <algorithm>
#include <string>

#include "kernels/cuda/ladder/direct.cuh"
#include "kernels/cuda/ladder/rungs.h"
#include "sluice/status.h"

namespace sluice::cuda {
namespace {

constexpr int kTextureRows = 8;
// Up to here, a float that runs from 0 to 1 across the image still hits the right texel.
constexpr int kLongestNormalizedSide = 16384;

struct Texture {
  cudaTextureObject_t object = 0;
  bool two_dimensional = false;
  bool does_border = false;
  bool normalized = false;  // Wrap and mirror work only with coordinates from 0 to 1.
};

template <class T>
__device__ float SumThroughTexture(const DeviceBatch& batch, const Tile& tile, Texture texture,
                                   int left, int top) {
  const auto tap = [&](int index) { return __ldg(tile.taps + index); };
  const bool inside = WindowIsInside(batch, tile, left, top);
  if (texture.two_dimensional && (texture.does_border || inside)) {
    const float step_x = texture.normalized ? 1.0F / tile.width : 1;
    const float step_y = texture.normalized ? 1.0F / tile.height : 1;
    const auto input = [&](int j, int i) -> float {
      return tex2D<T>(texture.object, (left + j + 0.5F) * step_x, (top + i + 0.5F) * step_y);
    };
    return SumOfProducts(batch, input, tap);
  }

  const auto fetch = [&](int x, int y, int channel) -> float {
    if (texture.two_dimensional) return tex2D<T>(texture.object, x + 0.5F, y + 0.5F);
    return tex1Dfetch<T>(texture.object, (y * tile.width + x) * batch.channels + channel);
  };
  if (inside && !batch.premultiply) {
    const int first = (top * tile.width + left) * batch.channels + tile.channel;
    const auto input = [&](int j, int i) -> float {
      return tex1Dfetch<T>(texture.object, first + (i * tile.width + j) * batch.channels);
    };
    return SumOfProducts(batch, input, tap);
  }
  const auto input = [&](int j, int i) {
    return SampleWith(batch, tile, left + j, top + i, fetch);
  };
  return SumOfProducts(batch, input, tap);
}

__global__ void TextureKernel(const __grid_constant__ DeviceBatch batch, const Texture* textures) {
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, {kWarp, kTextureRows});
  const int x = tile.x + static_cast<int>(threadIdx.x);
  const int y = tile.y + static_cast<int>(threadIdx.y);
  if (x >= tile.width || y >= tile.height) return;
  StoreSum(batch, tile, x, y, WithType(batch.input_type, [&](auto sample) {
             return SumThroughTexture<decltype(sample)>(batch, tile, textures[tile.image],
                                                        x - batch.anchor_x, y - batch.anchor_y);
           }));
}

cudaChannelFormatDesc FormatOf(SampleType type) {
  cudaChannelFormatKind kind = cudaChannelFormatKindUnsigned;
  if (type == SampleType::kI16) kind = cudaChannelFormatKindSigned;
  if (type == SampleType::kF32) kind = cudaChannelFormatKindFloat;
  return {static_cast<int>(8 * SampleBytes(type)), 0, 0, 0, kind};
}

// The hardware's "mirror" repeats the edge pixel: it is our reflect, and there is none for mirror.
void ChooseAddressing(const PassSettings& settings, const Shape& shape, Texture& texture,
                      cudaTextureDesc& sampling) {
  const bool repeats = settings.border == Border::kWrap || settings.border == Border::kReflect;
  const bool zero = settings.border == Border::kConstant && settings.outside == 0;
  texture.normalized = repeats && std::max(shape.width, shape.height) <= kLongestNormalizedSide;
  texture.does_border = texture.normalized || zero || settings.border == Border::kReplicate;
  cudaTextureAddressMode mode = zero ? cudaAddressModeBorder : cudaAddressModeClamp;
  if (texture.normalized) {
    mode = settings.border == Border::kWrap ? cudaAddressModeWrap : cudaAddressModeMirror;
  }
  sampling.addressMode[0] = sampling.addressMode[1] = mode;
  sampling.normalizedCoords = texture.normalized ? 1 : 0;
}

Texture MakeTexture(const PassSettings& settings, const PassImage& image, bool allow_2d,
                    const DeviceAttributes& device) {
  const std::size_t longest = device.longest_linear_texture;
  const Shape shape{image.width, image.height, settings.channels, settings.input_type};
  const std::size_t pitch = shape.bytes() / shape.height;
  void* pixels = const_cast<std::byte*>(image.input);
  Texture texture{.two_dimensional = allow_2d && shape.channels == 1 &&
                                     pitch % device.texture_pitch_alignment == 0 &&
                                     shape.width <= device.widest_texture &&
                                     shape.height <= device.tallest_texture};
  cudaResourceDesc resource{};
  cudaTextureDesc sampling{};
  if (texture.two_dimensional) {
    resource.resType = cudaResourceTypePitch2D;
    resource.res.pitch2D = {pixels, FormatOf(shape.type), static_cast<std::size_t>(shape.width),
                            static_cast<std::size_t>(shape.height), pitch};
    ChooseAddressing(settings, shape, texture, sampling);
  } else if (shape.samples() <= longest) {
    resource.resType = cudaResourceTypeLinear;
    resource.res.linear = {pixels, FormatOf(shape.type), shape.bytes()};
  } else {
    throw Error(Reason::kTooLarge,
                "implementation 'texture' takes at most " + std::to_string(longest) + " samples");
  }
  Check(cudaCreateTextureObject(&texture.object, &resource, &sampling, nullptr),
        "creating a texture");
  return texture;
}

}  // namespace

Launch PrepareTexture(const PassBatch& batch, Workspace& workspace, int most_dimensions) {
  std::vector<Texture> textures;
  for (const PassImage& image : batch.images) {
    textures.push_back(
        MakeTexture(batch.settings, image, most_dimensions == 2, workspace.device()));
    workspace.AfterWork([object = textures.back().object] { cudaDestroyTextureObject(object); });
  }
  return Bind(TextureKernel, GlobalBlock(dim3(kWarp, kTextureRows), batch.kernel()), workspace,
              UploadBatch(batch, {kWarp, kTextureRows}, workspace, &Kernel::Dense),
              workspace.Upload(textures));
}

}  // namespace sluice::cuda
