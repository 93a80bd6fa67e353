#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "kernels/cpu/rows.h"

namespace sluice::cpu {

// A tile with the halo that a window needs. Row 0 is the halo's first.
struct PaddedTile {
  // `window` is counted from the output pixel.
  PaddedTile(const Source& source, const Sampling& how, const Rect& window, const Rect& tile)
      : image(source),
        sampling(how),
        rect{tile.x + window.x, tile.y + window.y, tile.width + window.width - 1,
             tile.height + window.height - 1} {}

  [[nodiscard]] std::size_t samples() const { return Samples(rect.width, image.shape); }

  // As the functions in rows.h.
  void LoadRow(int row, float* out, float gain = 1) const {
    cpu::LoadRow(image, sampling, rect.x, rect.y + row, rect.width, out, gain);
  }
  void LoadSamples(int row, void* out) const {
    cpu::LoadSamples(image, sampling, rect.x, rect.y + row, rect.width,
                     static_cast<std::byte*>(out));
  }
  bool LoadKeys(int row, void* out) const {
    return cpu::LoadKeys(image, sampling, rect.x, rect.y + row, rect.width,
                         static_cast<std::byte*>(out));
  }
  // From `at` samples along.
  [[nodiscard]] Prefetch RowsFrom(int row, int rows = 1, std::size_t at = 0) const {
    return RowsAt(image,
                  std::max(rect.x + static_cast<int>(at) / image.shape.channels, image.held.x),
                  rect.y + row, rows);
  }

  const Source& image;
  Sampling sampling;
  Rect rect;
};

// The rows under a window that goes down a tile. Each is loaded once.
template <class T>
class RowRing {
 public:
  // In each row, the sample `aligned` starts a cache line.
  RowRing(int rows, std::size_t samples, Checkpoint& checkpoint, std::size_t aligned = 0)
      : memory_(rows, samples + kCacheLine, checkpoint), rows_(rows) {
    const std::size_t shift = RoundUp(aligned, kCacheLine / sizeof(T)) - aligned;
    // Twice over, so that the rows from any one on are consecutive.
    for (int i = 0; i < 2 * rows; ++i) pointers_.push_back(memory_[i % rows] + shift);
  }

  // All its rows, from `first`, which never goes back. Of these, `load(row, out)` fills those
  // before `end` that are new. The others hold anything.
  template <class Load>
  std::span<T* const> MoveTo(int first, int end, const Load& load) {
    for (loaded_ = std::max(loaded_, first); loaded_ < end; ++loaded_)
      load(loaded_, pointers_[loaded_ % rows_]);
    return std::span(pointers_).subspan(first % rows_, rows_);
  }

 private:
  Rows<T> memory_;
  int rows_;
  std::vector<T*> pointers_;
  int loaded_ = 0;
};

}  // namespace sluice::cpu
