#pragma once

#include <cstdint>

#include "codecs/gpu/team.h"

// The kernels between pixels and a TIFF's strips or tiles before their compression. Those lie one
// after another in the file's order, and each team has one row of one of them.
namespace sluice::codecs::tiff {

struct Blocks {
  static constexpr unsigned kLanes = 128;

  std::uint8_t* pixels;
  std::uint8_t* blocks;
  std::uint32_t width;
  std::uint32_t height;
  std::uint32_t channels;
  std::uint32_t sample_bytes;
  std::uint32_t planes;
  std::uint32_t block_width;
  std::uint32_t block_height;
  std::uint32_t across;
  std::uint32_t
      rows_in_plane;  // Of all its blocks. Tiles are whole, but the last strip may not be.

  // The part of the picture that a row of a block holds.
  struct Row {
    std::uint8_t* stored;
    std::uint8_t* first_sample;
    std::uint32_t pixels;  // That lie within the picture.
  };

  [[nodiscard]] constexpr unsigned teams() const { return planes * rows_in_plane; }
  [[nodiscard]] constexpr std::uint32_t samples() const { return channels / planes; }
  [[nodiscard]] constexpr std::uint32_t row_bytes() const {
    return block_width * samples() * sample_bytes;
  }

  [[nodiscard]] constexpr Row RowAt(std::uint32_t index) const {
    const std::uint32_t block = index % rows_in_plane / block_height;
    const std::uint32_t x = block % across * block_width;
    const std::uint32_t y = block / across * block_height + index % rows_in_plane % block_height;
    if (y >= height) return {blocks + index * row_bytes(), pixels, 0};
    return {blocks + index * row_bytes(),
            pixels + ((y * width + x) * channels + index / rows_in_plane) * sample_bytes,
            Lesser(block_width, width - x)};
  }

  [[nodiscard]] SLUICE_HOST_DEVICE std::uint32_t Load(const std::uint8_t* samples,
                                                      std::uint32_t index) const {
    if (sample_bytes == 1) return samples[index];
    if (sample_bytes == 2) return reinterpret_cast<const std::uint16_t*>(samples)[index];
    return reinterpret_cast<const std::uint32_t*>(samples)[index];
  }

  SLUICE_HOST_DEVICE void Store(std::uint8_t* samples, std::uint32_t index,
                                std::uint32_t value) const {
    if (sample_bytes == 1) samples[index] = value;
    if (sample_bytes == 2) reinterpret_cast<std::uint16_t*>(samples)[index] = value;
    if (sample_bytes == 4) reinterpret_cast<std::uint32_t*>(samples)[index] = value;
  }
};

struct GatherJob : Blocks {
  struct Shared {};

  bool predicts;  // Each sample is stored as its difference from the one to its left.

  SLUICE_HOST_DEVICE void operator()(const Team<kLanes>& team, Shared& /*shared*/) const {
    const Row row = RowAt(team.index());
    const std::uint32_t inside = row.pixels * samples();
    const auto sample = [&](unsigned i) {
      return i < inside ? Load(row.first_sample, i * planes) : 0;
    };
    team.For(block_width * samples(), [&](unsigned i) {
      Store(row.stored, i, sample(i) - (predicts && i >= samples() ? sample(i - samples()) : 0));
    });
  }
};

struct ScatterJob : Blocks {
  // As TIFF numbers them.
  enum Predictor : std::uint32_t { kNone = 1, kHorizontal, kFloats };

  struct Shared {
    std::uint32_t before[kLanes];
  };

  Predictor predictor;
  bool swapped;

  SLUICE_HOST_DEVICE void operator()(const Team<kLanes>& team, Shared& shared) const {
    const Row row = RowAt(team.index());
    const std::uint32_t inside = row.pixels * samples();
    const auto stored = [&](unsigned i) {
      const std::uint32_t value = Load(row.stored, i);
      return swapped ? ReverseBytes(value) >> (32 - 8 * sample_bytes) : value;
    };
    const auto put = [&](unsigned i, std::uint32_t value) {
      Store(row.first_sample, i * planes, value);
    };
    if (predictor == kNone) team.For(inside, [&](unsigned i) { put(i, stored(i)); });
    if (predictor == kHorizontal) AddUp(team, shared, row.pixels, stored, put);
    if (predictor != kFloats) return;
    // The row holds the highest byte of every sample, and then the next.
    const std::uint32_t count = block_width * samples();
    AddUp(
        team, shared, block_width * sample_bytes, [&](unsigned i) { return row.stored[i]; },
        [&](unsigned i, std::uint32_t byte) {
          if (i % count >= inside) return;
          row.first_sample[(i % count * planes + 1) * sample_bytes - 1 - i / count] = byte;
        });
  }

  // Gives `put` the running sums of each of a pixel's samples along the row.
  template <class Get, class Put>
  SLUICE_HOST_DEVICE void AddUp(const Team<kLanes>& team, Shared& shared, std::uint32_t length,
                                const Get& get, const Put& put) const {
    const std::uint32_t share = (length + kLanes - 1) / kLanes;
    for (unsigned sample = 0; sample < samples(); ++sample) {
      const auto walk = [&](unsigned lane, std::uint32_t sum, bool puts) {
        for (unsigned x = lane * share; x < Lesser((lane + 1) * share, length); ++x) {
          sum += get(x * samples() + sample);
          if (puts) put(x * samples() + sample, sum);
        }
        return sum;
      };
      team.Scan(shared.before, [&](unsigned lane) { return walk(lane, 0, false); });
      team.Each([&](unsigned lane) { walk(lane, shared.before[lane], true); });
    }
  }
};

}  // namespace sluice::codecs::tiff
