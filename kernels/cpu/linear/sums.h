#pragma once

#include <array>
#include <new>

#include "kernels/cpu/linear/simd_sums.h"
#include "kernels/cpu/rows.h"

// What the correlators share: long sums, and the way from sums to the output.
namespace sluice::cpu {

using Sums = std::array<float*, kRowsAtOnce>;

// Sums a kernel of any size into the first `rows` rows of `out`. It halves the kernel until a part
// is short enough for `sum`, so that rounding grows only with the logarithm of the parts.
template <class Sum>
void SumInParts(const Rect& part, int most_taps, int rows, std::size_t count, const Sums& out,
                const Sum& sum) {
  if (part.width * part.height <= most_taps) return sum(part, out);
  Rect first = part;
  Rect second = part;
  if (part.width > part.height) {
    first.width /= 2;
    second.x += first.width;
    second.width -= first.width;
  } else {
    first.height /= 2;
    second.y += first.height;
    second.height -= first.height;
  }
  SumInParts(first, most_taps, rows, count, out, sum);
  const std::size_t pitch = FloatRows::Pitch(count);
  const auto memory = hwy::AllocateAligned<float>(rows * pitch);
  if (memory == nullptr) throw std::bad_alloc();
  Sums other{};
  for (int i = 0; i < rows; ++i) other[i] = &memory[i * pitch];
  SumInParts(second, most_taps, rows, count, other, sum);
  for (int i = 0; i < rows; ++i) Combine(out[i], 1, other[i], 1, 0, count);
}

// Turns the rows of a correlation's sums into a tile of output. It borrows all that it is given.
class SumWriter {
 public:
  SumWriter(const Epilogue& epilogue, const Operands& images, const Rect& tile)
      : epilogue_(epilogue),
        images_(images),
        tile_(tile),
        direct_(images.output.shape.type == SampleType::kF32 && epilogue == Epilogue{} &&
                count() >= kSlack),
        memory_(2, count()) {}

  [[nodiscard]] std::size_t count() const { return Samples(tile_.width, images_.output.shape); }

  // Room for a row of sums, with kSlack.
  float* buffer() { return memory_[0]; }
  // Room for the sums of row `y`, but for no more unless they are fewer than kSlack. It is the
  // output itself where nothing is left to do to them.
  float* operator[](int y) {
    return direct_ ? reinterpret_cast<float*>(images_.output.At(tile_.x, tile_.y + y)) : buffer();
  }

  // It may change `sums`.
  void Store(int y, float* sums) {
    if (direct_ && sums == (*this)[y]) return;
    if (epilogue_.reads_input()) {
      LoadRow(images_.input, {}, tile_.x, tile_.y + y, tile_.width, memory_[1]);
    }
    FinishRow(epilogue_, sums, memory_[1], tile_, y, images_.output);
  }

 private:
  const Epilogue& epilogue_;
  const Operands& images_;
  const Rect& tile_;
  bool direct_;
  FloatRows memory_;
};

}  // namespace sluice::cpu
