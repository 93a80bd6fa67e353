#include "kernels/cpu/operations/extremum.h"

#include <algorithm>

#include "common/base/samples.h"
#include "kernels/cpu/nonlinear/column_reducer.h"
#include "kernels/cpu/nonlinear/simd_extremum.h"
#include "kernels/cpu/rectangle_reducer.h"
#include "kernels/cpu/row_writer.h"
#include "kernels/cpu/window_rows.h"

namespace sluice::cpu {
namespace {

// Up to this height, reading every row again is quicker than van Herk's method.
constexpr int kTallestInPlace = 11;
constexpr int kRowsInOneWalk = 6;

template <class T>
class ExtremumTile {
 public:
  ExtremumTile(const Extremum& extremum, const Operands& images, const Rect& tile)
      : window_(extremum.window),
        reduction_(extremum.maximum ? Reduction::kMaximum : Reduction::kMinimum),
        padded_(images.input, extremum.sampling, window_.bounds(), tile),
        output_(images.output),
        tile_(tile),
        count_(Samples(tile.width, output_.shape)),
        writer_(output_, tile, kRowsInOneWalk) {}

  void Write() {
    if (IsSmallDisk(window_) && TrySmallDisks()) return;
    if (window_.round) return WriteDisks();
    window_.height > 1 && window_.height <= kTallestInPlace ? WriteShortRectangles()
                                                            : WriteRectangles();
  }

 private:
  using In = std::span<const T* const>;
  using Out = std::span<T* const>;

  template <class Write>
  void WriteRow(int y, const Write& write) {
    write(writer_[y]);
    writer_.Store(y, 1);
  }

  // Returns false at the first NaN.
  bool TrySmallDisks() {
    WindowRows<T> window(padded_, tile_, kRowsInOneWalk + window_.height - 1);
    bool numbers = true;
    for (int y = 0; y < tile_.height && numbers; y += kRowsInOneWalk) {
      const int rows = std::min(kRowsInOneWalk, tile_.height - y);
      const int end = y + rows + window_.height - 1;
      padded_.image.checkpoint.Spend(StepsFor(rows * window_.height, count_));
      window.MoveTo(y, end, [&](In under, std::size_t at, std::size_t count) {
        std::array<T*, kRowsInOneWalk> out{};
        for (int i = 0; i < rows; ++i) out[i] = writer_[y + i] + at;
        numbers &= SmallDiskExtrema<T>(window_.width / 2, reduction_ == Reduction::kMaximum, under,
                                       output_.shape.channels, count, std::span(out).first(rows),
                                       padded_.RowsFrom(end, rows, at));
      });
      writer_.Store(y, rows);
    }
    return numbers;
  }

  void WriteRectangles() {
    RectangleReducer<T> reducer(reduction_, padded_, window_.bounds(),
                                [this](int row, T* out) { padded_.LoadSamples(row, out); });
    for (int y = 0; y < tile_.height; ++y) WriteRow(y, [&](T* out) { reducer(y, out); });
  }

  void WriteShortRectangles() {
    ColumnReducer<T> columns(padded_, window_.height + 1, 2);
    RunReducer<T> across(reduction_, window_.width, padded_.image, count_);
    for (int y = 0; y < tile_.height; ++y) {
      if (y % 2 == 0) {
        columns.MoveTo(y, [&](In rows, std::size_t count, Out out) {
          ReduceTwo(reduction_, rows, count, out[0], out[1]);
        });
      }
      WriteRow(y, [&](T* out) {
        across(columns[y % 2], count_, out, padded_.RowsFrom(y + window_.height + 1));
      });
    }
  }

  // From a disk's sides to its middle, each column is as tall as the last or taller. So the columns
  // of each height come from the next shorter ones.
  void WriteDisks() {
    const std::vector<int> reaches = window_.Reaches();
    const int top = window_.height / 2;
    std::vector<int> heights;  // To either side of the middle row.
    for (int down = 0; down <= top; ++down) {
      if (down == top || reaches[down] > reaches[down + 1]) heights.push_back(down);
    }
    ColumnReducer<T> columns(padded_, window_.height, static_cast<int>(heights.size()));
    std::vector<const T*> across;
    for (int x = -reaches.front(); x <= reaches.front(); ++x) {
      const auto taller = std::ranges::partition_point(
          heights, [&](int down) { return reaches[down] >= std::abs(x); });
      across.push_back(columns[taller - heights.begin() - 1] +
                       Samples(reaches.front() + x, output_.shape));
    }
    std::vector<const T*> terms;
    const auto grow = [&](In rows, std::size_t count, Out out) {
      for (int i = 0, down = 1; i < std::ssize(heights); ++i) {
        terms = {i == 0 || heights[i - 1] == 0 ? rows[top] : out[i - 1]};
        for (; down <= heights[i]; ++down)
          terms.insert(terms.end(), {rows[top - down], rows[top + down]});
        Reduce<T>(reduction_, terms, count, out[i]);
      }
    };
    for (int y = 0; y < tile_.height; ++y) {
      columns.MoveTo(y, grow);
      WriteRow(y, [&](T* out) {
        Reduce<T>(reduction_, across, count_, out, padded_.RowsFrom(y + window_.height));
      });
    }
  }

  Footprint window_;
  Reduction reduction_;
  PaddedTile padded_;
  const Target& output_;
  Rect tile_;
  std::size_t count_;
  RowWriter<T> writer_;
};

}  // namespace

Tiling TilingOf(const Extremum& extremum, const Shape& output) {
  constexpr int kOtherRows = 8;
  return RingTiling(extremum.window.bounds(), output, SampleBytes(output.type),
                    extremum.window.height + kOtherRows);
}

TileWriter PrepareTiles(const Extremum& extremum, const PassSetup& /*setup*/) {
  return [&extremum](const Operands& images, const Rect& tile) {
    WithSampleType(images.input.shape.type,
                   [&]<class T>(T) { ExtremumTile<T>(extremum, images, tile).Write(); });
  };
}

}  // namespace sluice::cpu
