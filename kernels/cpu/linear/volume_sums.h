#pragma once

#include "common/operations/volume_correlation.h"
#include "common/plan/border.h"
#include "kernels/cpu/rows.h"

// What a volume's correlators share.
namespace sluice::cpu {

// The input's slice that is the `index`-th under a tile's windows, or kOutside.
inline int SliceUnder(const VolumeCorrelation& correlation, const Operands& images,
                      const Rect& tile, int index) {
  return BorderIndex(tile.z - correlation.kernel->anchor_z() + index, images.input.shape.depth,
                     correlation.sampling.border);
}

// Turns rows of sums into a tile of output. It borrows all that it is given.
class VolumeSumWriter {
 public:
  VolumeSumWriter(const VolumeCorrelation& correlation, const Operands& images, const Rect& tile)
      : correlation_(correlation), images_(images), tile_(tile), rows_(2, count()) {}

  [[nodiscard]] std::size_t count() const { return Samples(tile_.width, images_.output.shape); }

  // `y` and `z` count from the tile's corner. It may change `sums`, which have kSlack.
  void Store(int y, int z, float* sums) {
    if (correlation_.reads_second()) {
      LoadRow({images_.second_input.Slice(tile_.z + z), images_.input.checkpoint}, {}, tile_.x,
              tile_.y + y, tile_.width, rows_[0]);
    }
    if (correlation_.correction != point::Correction{}) {
      ApplyToEach(correlation_.correction, false, sums, rows_[0], count(), rows_[1]);
      sums = rows_[1];
    }
    FinishRow(correlation_.epilogue, sums, rows_[0], tile_, y, images_.output.Slice(tile_.z + z));
  }

 private:
  const VolumeCorrelation& correlation_;
  const Operands& images_;
  const Rect& tile_;
  FloatRows rows_;
};

}  // namespace sluice::cpu
