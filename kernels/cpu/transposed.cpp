#include "kernels/cpu/transposed.h"

#include <algorithm>
#include <utility>

#include "common/base/samples.h"
#include "kernels/cpu/border_runs.h"

namespace sluice::cpu {
namespace {

// An image whose columns are these rows of `image`, which its border stands for where they are
// outside.
OwnedPart TransposedRows(const Source& image, Interval rows, Interval columns, Border border) {
  const Shape& shape = image.shape;
  const std::ptrdiff_t pixel = PixelBytes(shape);
  OwnedPart copy({rows.count, shape.width, shape.channels, shape.type},
                 {0, columns.first, rows.count, columns.count});
  for (int done = 0; done < rows.count;) {
    const BorderRun run = RunFrom(rows.first + done, rows.count - done, shape.height, border);
    image.checkpoint.Spend(Samples(run.count, shape) * columns.count);
    for (int x = columns.first; x < columns.end(); ++x) {
      CopyPixels(image.At(x, run.first), run.step * static_cast<std::ptrdiff_t>(image.stride),
                 copy.part.At(done, x), pixel, run.count, pixel);
    }
    done += run.count;
  }
  return copy;
}

}  // namespace

Tiling TransposedTiling(Tiling tiling, const Reach& reach, const Shape& output) {
  tiling.largest = Transposed(tiling.largest);
  if (!tiling.takes_any_tile) tiling.least_rows = tiling.largest.height;
  tiling.bytes = [inner = std::move(tiling.bytes), rows = reach.window.height,
                  output](const Rect& tile) {
    return inner(Transposed(tile)) +
           sizeof(float) * Samples(output.width, output) * (3 * tile.height + rows);
  };
  return tiling;
}

void WriteTransposed(const TileWriter& write, const Reach& reach, const Operands& images,
                     const Rect& tile) {
  const Rect inside = UnderWindow(reach.window, reach.border, images.input.shape, tile);
  // The operation itself puts a constant beyond the image's ends, as its type may not hold that.
  const Interval rows =
      reach.border == Border::kConstant
          ? inside.Along(Axis::kY)
          : Interval{tile.y + reach.window.y, tile.height + reach.window.height - 1};
  const Interval columns = inside.Along(Axis::kX);
  const OwnedPart input = TransposedRows(images.input, rows, columns, reach.border);
  const OwnedPart second = TransposedRows(
      images.second_input, reach.second_input ? rows : Interval{}, columns, reach.border);
  const Shape& shape = images.output.shape;
  const Rect turned{tile.y - rows.first, tile.x, tile.height, tile.width};
  const OwnedPart output({rows.count, shape.width, shape.channels, shape.type}, turned);
  Checkpoint& checkpoint = images.input.checkpoint;
  write({AsSource(input.part, checkpoint),
         AsSource((reach.second_input ? second : input).part, checkpoint), output.part},
        turned);
  const std::ptrdiff_t pixel = PixelBytes(shape);
  for (int x = tile.x; x < tile.x + tile.width; ++x) {
    CopyPixels(output.part.At(turned.x, x), pixel, images.output.At(x, tile.y),
               static_cast<std::ptrdiff_t>(images.output.stride), tile.height, pixel);
  }
}

}  // namespace sluice::cpu
