#include "kernels/cpu/rows.h"

#include <algorithm>
#include <cstring>

#include "common/plan/border.h"
#include "kernels/cpu/simd.h"

namespace sluice::cpu {

namespace {

// `convert` takes each run of samples that lie together in the image, from left to right.
template <class T, class Convert>
void Gather(const Source& image, const Sampling& sampling, int x, int y, int count, T* out,
            const Convert& convert) {
  const Shape& shape = image.shape;
  image.checkpoint.Spend(Samples(count, shape));
  const int source_y = BorderIndex(y, shape.height, sampling.border);
  for (int i = 0; i < count;) {
    const int source_x = BorderIndex(x + i, shape.width, sampling.border);
    const int run =
        x + i == source_x && source_x != kOutside ? std::min(count - i, shape.width - source_x) : 1;
    if (source_x == kOutside || source_y == kOutside) {
      std::fill_n(out + Samples(i, shape), Samples(run, shape),
                  static_cast<T>(sampling.border_value));
    } else {
      convert(image.At(source_x, source_y), Samples(run, shape), out + Samples(i, shape));
    }
    i += run;
  }
}

}  // namespace

// An odd number of cache lines, so that rows do not compete for the same sets of the cache.
std::size_t FloatRows::Pitch(std::size_t samples) {
  constexpr std::size_t kLine = 16;
  return ((samples + kSlack + kLine - 1) / kLine | 1) * kLine;
}

std::vector<float*> FloatRows::Pointers() {
  std::vector<float*> rows;
  for (std::size_t start = 0; start < floats_.size(); start += pitch_)
    rows.push_back(&floats_[start]);
  return rows;
}

void LoadRow(const Source& image, const Sampling& sampling, int x, int y, int count,
             std::uint16_t* out) {
  Gather(image, sampling, x, y, count, out, ToWords);
}

void LoadRow(const Source& image, const Sampling& sampling, int x, int y, int count,
             std::uint8_t* out) {
  Gather(image, sampling, x, y, count, out,
         [](const std::byte* samples, std::size_t length, std::uint8_t* bytes) {
           std::memcpy(bytes, samples, length);
         });
}

void LoadRow(const Source& image, const Sampling& sampling, int x, int y, int count, float* out) {
  const Shape& shape = image.shape;
  Gather(image, sampling, x, y, count, out,
         [&](const std::byte* samples, std::size_t length, float* floats) {
           ToFloat(samples, shape.type, length, floats);
         });
  if (!sampling.premultiply) return;
  const int alpha = shape.channels - 1;
  for (float* pixel = out; pixel < out + Samples(count, shape); pixel += shape.channels) {
    for (int c = 0; c < alpha; ++c) pixel[c] *= pixel[alpha];
  }
}

void StoreRow(const float* samples, const Rect& tile, int row, const Target& image) {
  FromFloat(samples, Samples(tile.width, image.shape), image.shape.type,
            image.At(tile.x, tile.y + row));
}

void StoreRow(const std::uint8_t* samples, const Rect& tile, int row, const Target& image) {
  std::memcpy(image.At(tile.x, tile.y + row), samples, Samples(tile.width, image.shape));
}

void FinishRow(const Epilogue& epilogue, float* values, const float* input, const Rect& tile,
               int row, const Target& image) {
  const std::size_t count = Samples(tile.width, image.shape);
  if (epilogue != Epilogue{}) {  // Epilogue::Apply, in vectors.
    Combine(values, epilogue.gain, epilogue.input_gain != 0 ? input : nullptr, epilogue.input_gain,
            epilogue.offset, count);
  }
  if (const int kept = epilogue.kept_channel; kept != kNoChannel) {
    for (std::size_t i = kept; i < count; i += image.shape.channels) {
      values[i] = epilogue.Apply(values[i], input[i], kept);
    }
  }
  StoreRow(values, tile, row, image);
}

}  // namespace sluice::cpu
