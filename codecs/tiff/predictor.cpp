#include "codecs/tiff/predictor.h"

#include <tiff.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <vector>

namespace sluice::codecs {
namespace {

template <class T>
void AddLeftSamples(std::span<std::byte> row, std::size_t samples) {
  for (std::size_t first = 0; first < samples; ++first) {
    T sum = 0;
    for (std::size_t at = first * sizeof(T); at < row.size(); at += samples * sizeof(T)) {
      T difference = 0;
      std::memcpy(&difference, &row[at], sizeof(T));
      sum += difference;
      std::memcpy(&row[at], &sum, sizeof(T));
    }
  }
}

template <class T>
void SubtractLeftSamples(std::span<std::byte> row, std::size_t samples) {
  auto* values = reinterpret_cast<T*>(row.data());
  for (std::size_t i = row.size() / sizeof(T); i-- > samples;) values[i] -= values[i - samples];
}

// The row holds the first byte of every float, from the most significant, then the second.
void JoinFloatBytes(std::span<std::byte> row, std::size_t sample_bytes) {
  const std::vector planes(row.begin(), row.end());
  const std::size_t count = row.size() / sample_bytes;
  for (std::size_t plane = 0; plane < sample_bytes; ++plane) {
    for (std::size_t i = 0; i < count; ++i) {
      row[i * sample_bytes + sample_bytes - 1 - plane] = planes[plane * count + i];
    }
  }
}

}  // namespace

void UndoTiffPredictor(const TiffRows& rows, std::span<std::byte> block) {
  const std::size_t bytes = rows.sample_bytes;
  for (std::size_t at = 0; at < block.size(); at += rows.row_bytes) {
    const std::span row = block.subspan(at, rows.row_bytes);
    if (rows.predictor == PREDICTOR_FLOATINGPOINT) {
      AddLeftSamples<std::uint8_t>(row, rows.samples);
      JoinFloatBytes(row, bytes);
      continue;
    }
    for (std::size_t i = 0; rows.swapped && bytes > 1 && i < row.size(); i += bytes) {
      std::ranges::reverse(row.subspan(i, bytes));
    }
    if (rows.predictor != PREDICTOR_HORIZONTAL) continue;
    if (bytes == 1) AddLeftSamples<std::uint8_t>(row, rows.samples);
    if (bytes == 2) AddLeftSamples<std::uint16_t>(row, rows.samples);
    if (bytes == 4) AddLeftSamples<std::uint32_t>(row, rows.samples);
    if (bytes == 8) AddLeftSamples<std::uint64_t>(row, rows.samples);
  }
}

void ApplyTiffPredictor(const TiffRows& rows, std::span<std::byte> block) {
  auto subtract = SubtractLeftSamples<std::uint8_t>;
  if (rows.sample_bytes == 2) subtract = SubtractLeftSamples<std::uint16_t>;
  if (rows.sample_bytes == 4) subtract = SubtractLeftSamples<std::uint32_t>;
  for (std::size_t at = 0; at < block.size(); at += rows.row_bytes) {
    subtract(block.subspan(at, rows.row_bytes), rows.samples);
  }
}

}  // namespace sluice::codecs
