#pragma once

#include <algorithm>
#include <cstring>

#include "kernels/cpu/rows.h"

namespace sluice::cpu {

// Where a few rows of a tile's samples go: straight to the output, unless they are too short for
// the loops over vectors. `T` has the size of a sample.
template <class T>
class RowWriter {
 public:
  // Borrows `image`.
  RowWriter(const Target& image, const Rect& tile, int rows)
      : image_(image), tile_(tile), rows_(rows), buffer_(direct() ? 1 : rows, count()) {}

  [[nodiscard]] std::size_t count() const { return Samples(tile_.width, image_.shape); }

  // A row below the tile goes nowhere.
  T* operator[](int y) {
    if (!direct()) return buffer_[y % rows_];
    return y < tile_.height ? reinterpret_cast<T*>(Row(y)) : buffer_[0];
  }

  // After these rows are written.
  void Store(int first, int rows) {
    for (int y = first; y < std::min(first + rows, tile_.height) && !direct(); ++y) {
      std::memcpy(Row(y), buffer_[y % rows_], count() * sizeof(T));
    }
  }

 private:
  [[nodiscard]] bool direct() const { return count() >= kSlack; }
  [[nodiscard]] std::byte* Row(int y) const { return image_.At(tile_.x, tile_.y + y); }

  const Target& image_;
  Rect tile_;
  int rows_;
  Rows<T> buffer_;
};

}  // namespace sluice::cpu
