#include "kernels/cpu/operations/median.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

#include "kernels/cpu/patch.h"
#include "kernels/cpu/simd.h"
#include "kernels/cpu/simd_nonlinear.h"

namespace sluice::cpu {
namespace {

constexpr std::size_t kStepsForKey = 4;
constexpr std::size_t kLongestBriefSort = std::size_t{1} << 18;

// Counts keys in a tree of sixteens, so that adding one, or finding the n-th, takes a few steps.
class KeyCounts {
 public:
  explicit KeyCounts(std::size_t keys) {
    do {
      keys = (keys + kBranches - 1) / kBranches;
      levels_.emplace_back(keys * kBranches);
    } while (keys > 1);
  }

  void Add(std::uint32_t key, int count) {
    total_ += count;
    for (std::vector<int>& level : levels_) {
      level[key] += count;
      key /= kBranches;
    }
  }

  [[nodiscard]] int total() const { return total_; }

  [[nodiscard]] std::uint32_t WithRank(int rank) const {
    std::uint32_t key = 0;
    for (auto level = levels_.rbegin(); level != levels_.rend(); ++level) {
      for (key *= kBranches; rank >= (*level)[key]; ++key) rank -= (*level)[key];
    }
    return key;
  }

 private:
  static constexpr std::uint32_t kBranches = 16;

  std::vector<std::vector<int>> levels_;
  int total_ = 0;
};

float& SampleAt(Patch<float>& patch, const Shape& shape, int channel, bool turned, int x, int y) {
  return patch.row(turned ? x : y)[Samples(turned ? y : x, shape) + channel];
}

// One channel of a patch, as places in the sorted list of the values that it may hold. If `turned`,
// its rows are the patch's columns.
struct KeyPlane {
  static constexpr std::uint32_t kOfNaN = ~0U;

  KeyPlane(Patch<float>& patch, const Shape& shape, int channel, bool turned,
           Checkpoint& checkpoint)
      : width(turned ? patch.height() : patch.width()),
        height(turned ? patch.width() : patch.height()) {
    std::vector<float> samples;
    samples.reserve(static_cast<std::size_t>(width) * height);
    for (int y = 0; y < height; ++y) {
      checkpoint.Spend(kStepsForKey * width);
      for (int x = 0; x < width; ++x)
        samples.push_back(SampleAt(patch, shape, channel, turned, x, y));
    }
    keys.resize(samples.size(), kOfNaN);
    shape.type == SampleType::kF32 ? Rank(samples, checkpoint) : Offset(samples);
  }

  void Offset(std::span<const float> samples) {
    const auto [least, most] = std::ranges::minmax(samples);
    for (int i = 0; i <= static_cast<int>(most - least); ++i) values.push_back(least + i);
    std::ranges::transform(samples, keys.begin(),
                           [&](float sample) { return sample - values.front(); });
  }

  void Rank(std::span<const float> samples, Checkpoint& checkpoint) {
    std::vector<std::pair<float, std::uint32_t>> sorted;
    sorted.reserve(samples.size());
    for (std::uint32_t i = 0; i < samples.size(); ++i) {
      checkpoint.Spend(kStepsForKey);
      if (!std::isnan(samples[i])) sorted.emplace_back(samples[i], i);
    }
    const auto value = [](const auto& entry) { return entry.first; };
    const auto counted_less = [&](float one, float other) {
      checkpoint.Spend(kStepsForKey);
      return one < other;
    };
    sorted.size() <= kLongestBriefSort ? std::ranges::sort(sorted, {}, value)
                                       : std::ranges::sort(sorted, counted_less, value);
    for (const auto& [sample, place] : sorted) {
      checkpoint.Spend(kStepsForKey);
      if (values.empty() || values.back() != sample) values.push_back(sample);
      keys[place] = values.size() - 1;
    }
  }

  int width;
  int height;
  std::vector<std::uint32_t> keys;
  std::vector<float> values;
};

// The window snakes through the tile, so each move changes one of its rows or columns. It moves
// along its longer side, which changes fewer samples.
void SlideMedian(const Median& median, Patch<float>& patch, const Shape& shape, int channel,
                 Patch<float>& out, Checkpoint& checkpoint) {
  const bool turned = median.window.height > median.window.width;
  const KeyPlane plane(patch, shape, channel, turned, checkpoint);
  const int width = std::max(median.window.width, median.window.height);
  const int height = std::min(median.window.width, median.window.height);
  KeyCounts counts(std::max<std::size_t>(plane.values.size(), 1));
  const auto add = [&](const Rect& part, int count) {
    for (int y = part.y; y < part.y + part.height; ++y) {
      const auto* row = &plane.keys[static_cast<std::size_t>(y) * plane.width + part.x];
      for (const std::uint32_t key : std::span(row, part.width)) {
        if (key != KeyPlane::kOfNaN) counts.Add(key, count);
      }
    }
  };
  const auto middle = [&] {
    const int present = counts.total();
    if (present == 0 || (present < width * height && !median.skips_nan)) return kNaN;
    const float upper = plane.values[counts.WithRank(present / 2)];
    return present % 2 == 1 ? upper
                            : plane.values[counts.WithRank(present / 2 - 1)] / 2 + upper / 2;
  };
  for (int y = 0; y < height - 1; ++y) {
    checkpoint.Spend(kStepsForKey * width);
    add({0, y, width, 1}, 1);
  }
  for (int y = 0, x = 0; y + height <= plane.height; ++y) {
    add({x, y + height - 1, width, 1}, 1);
    checkpoint.Spend(kStepsForKey * width);
    const int step = y % 2 == 0 ? 1 : -1;
    const int trailing = step > 0 ? 0 : width - 1;
    for (int moves = plane.width - width;; --moves) {
      SampleAt(out, shape, channel, turned, x, y) = middle();
      if (moves == 0) break;
      checkpoint.Spend(2 * kStepsForKey * height);
      add({x + trailing, y, 1, height}, -1);
      x += step;
      add({x + width - 1 - trailing, y, 1, height}, 1);
    }
    add({x, y, width, 1}, -1);
  }
}

template <class T>
void MedianByVectors(const Median& median, const Operands& images, const Rect& tile) {
  const Shape& shape = images.input.shape;
  Patch<T> patch(images.input, median.sampling, median.window, tile);
  const MedianWindow window{median.window.width, median.window.height, shape.channels,
                            patch.pitch()};
  std::vector<T> out(Samples(tile.width, shape) + kSlack);
  for (int y = 0; y < tile.height; ++y) {
    images.input.checkpoint.Spend(
        StepsFor(8 * window.width * window.height, Samples(tile.width, shape)));
    Medians(patch.row(y), window, Samples(tile.width, shape), out.data());
    StoreRow(out.data(), tile, y, images.output);
  }
}

void MedianBySliding(const Median& median, const Operands& images, const Rect& tile) {
  const Shape& shape = images.input.shape;
  Patch<float> patch(images.input, median.sampling, median.window, tile);
  Patch<float> out(images.input, {}, {}, tile);
  for (int c = 0; c < shape.channels; ++c)
    SlideMedian(median, patch, shape, c, out, images.input.checkpoint);
  for (int y = 0; y < tile.height; ++y) StoreRow(out.row(y), tile, y, images.output);
}

bool StaysInBytes(const Median& median, const Shape& shape) {
  return shape.type == SampleType::kU8 && CountsInBytes(median.window.width, median.window.height);
}

}  // namespace

Tiling TilingOf(const Median& median, const Shape& output) {
  if (StaysInBytes(median, output)) return WindowTiling(median.window, output, 1, 2);
  return WindowTiling(median.window, output, sizeof(float), 8);  // With keys, and their sorting.
}

TileWriter PrepareTiles(const Median& median, const PassSetup& setup) {
  const bool by_network =
      HasNetwork(median.window.width, median.window.height) && !median.skips_nan;
  auto* write = by_network ? MedianByVectors<float> : MedianBySliding;
  if (StaysInBytes(median, setup.output)) write = MedianByVectors<std::uint8_t>;
  return std::bind_front(write, std::cref(median));
}

}  // namespace sluice::cpu
