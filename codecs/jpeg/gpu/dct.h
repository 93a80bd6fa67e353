#pragma once

#include <cstdint>
#include <utility>

#include "codecs/jpeg/scan_walk.h"

// The discrete cosine transform of Loeffler, Ligtenberg and Moschytz, in fixed point. Its factors
// and its rounding are those of libjpeg's accurate integer method, so that the results are the
// same.
namespace sluice::codecs::jpeg {

constexpr int kFactorBits = 13;
constexpr int kSpareBits = 2;  // That are kept between the two passes.

constexpr int Fixed(double factor, int bits = kFactorBits) {
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is positive
  return static_cast<int>(factor * (1 << bits) + 0.5);
}

constexpr int Descaled(int value, int bits) { return (value + (1 << (bits - 1))) >> bits; }

// The rotation between the second and sixth frequencies and their two sums. It is its own
// transpose.
constexpr void MixEven(int& one, int& other) {
  const int both = (one + other) * Fixed(0.541196100);
  one = both + one * Fixed(0.765366865);
  other = both - other * Fixed(1.847759065);
}

// Likewise between the seventh, fifth, third and first frequencies and the four differences.
constexpr void MixOdd(int& a, int& b, int& c, int& d) {
  const int all = (a + b + c + d) * Fixed(1.175875602);
  const int outer = (a + d) * -Fixed(0.899976223);
  const int inner = (b + c) * -Fixed(2.562915447);
  const int first = all - (a + c) * Fixed(1.961570560);
  const int second = all - (b + d) * Fixed(0.390180644);
  a = a * Fixed(0.298631336) + outer + first;
  b = b * Fixed(2.053119869) + inner + second;
  c = c * Fixed(3.072711026) + inner + first;
  d = d * Fixed(1.501321110) + outer + second;
}

// Both work on eight values that lie kStride apart, and divide the results by 2^shift.

template <int kStride>
constexpr void ForwardDct(int* values, int shift) {
  int sums[4];
  int differences[4];
  SLUICE_UNROLL
  for (int i = 0; i < 4; ++i) {
    sums[i] = values[i * kStride] + values[(7 - i) * kStride];
    differences[i] = values[i * kStride] - values[(7 - i) * kStride];
  }
  int second = sums[0] - sums[3];
  int sixth = sums[1] - sums[2];
  MixEven(second, sixth);
  MixOdd(differences[3], differences[2], differences[1], differences[0]);
  const int even[4] = {(sums[0] + sums[3] + sums[1] + sums[2]) * Fixed(1), second,
                       (sums[0] + sums[3] - sums[1] - sums[2]) * Fixed(1), sixth};
  SLUICE_UNROLL
  for (int i = 0; i < 4; ++i) {
    values[2 * i * kStride] = Descaled(even[i], shift);
    values[(2 * i + 1) * kStride] = Descaled(differences[i], shift);
  }
}

template <int kStride>
constexpr void InverseDct(int* values, int shift) {
  int second = values[2 * kStride];
  int sixth = values[6 * kStride];
  MixEven(second, sixth);
  const int sum = (values[0] + values[4 * kStride]) * Fixed(1);
  const int difference = (values[0] - values[4 * kStride]) * Fixed(1);
  const int even[4] = {sum + second, difference + sixth, difference - sixth, sum - second};
  int odd[4] = {values[kStride], values[3 * kStride], values[5 * kStride], values[7 * kStride]};
  MixOdd(odd[3], odd[2], odd[1], odd[0]);
  SLUICE_UNROLL
  for (int i = 0; i < 4; ++i) {
    values[i * kStride] = Descaled(even[i] + odd[i], shift);
    values[(7 - i) * kStride] = Descaled(even[i] - odd[i], shift);
  }
}

// Calls `visit(zigzag, natural)` for each coefficient, with places that are known when it is
// compiled.
template <class Visit, unsigned... kPlaces>
constexpr void ForEachCoefficient(const Visit& visit,
                                  std::integer_sequence<unsigned, kPlaces...> /*all*/) {
  (visit(kPlaces, std::integral_constant<unsigned, NaturalPlace(kPlaces)>::value), ...);
}

template <class Visit>
constexpr void ForEachCoefficient(const Visit& visit) {
  ForEachCoefficient(visit, std::make_integer_sequence<unsigned, kBlockLength>());
}

// In zigzag order. It is copied whole, which takes few loads or stores.
struct alignas(16) Coefficients {
  std::int16_t values[kBlockLength];
};

}  // namespace sluice::codecs::jpeg
