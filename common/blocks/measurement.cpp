#include "common/blocks/measurement.h"

#include <algorithm>
#include <functional>

#include "common/base/samples.h"
#include "common/plan/border.h"

namespace sluice {
namespace {

// Calls `visit(read, x, y)` for each pixel, where `read(c)` is its channel c.
template <class Visit>
void ForEachPixel(const ConstImageView& pixels, const Visit& visit) {
  const Shape shape = SeenAs(Aspect::kRows, pixels.shape);
  WithSampleType(shape.type, [&]<class Sample>(Sample) {
    for (int y = 0; y < shape.height; ++y) {
      const auto* pixel = reinterpret_cast<const Sample*>(pixels.data + y * pixels.stride());
      for (int x = 0; x < shape.width; ++x, pixel += shape.channels)
        visit([pixel](int c) { return static_cast<float>(pixel[c]); }, x, y);
    }
  });
}

template <class Visit>
void ForEachCountedSample(const ConstImageView& pixels, Counted counted, const Visit& visit) {
  ForEachPixel(pixels, [&, channels = pixels.shape.channels](const auto& read, int, int) {
    for (int c = 0; c < channels; ++c) {
      if (counted.Has(read(c), c, read)) visit(read(c));
    }
  });
}

// For each of these places, the tiles that count it: its own, and those that mirror it past the
// end.
std::vector<std::vector<int>> TilesOfPlaces(Interval places, int size, int side, int tiles) {
  std::vector<std::vector<int>> all(places.count);
  for (int i = 0; i < places.count; ++i) all[i].push_back((places.first + i) / side);
  for (int place = size; place < side * tiles; ++place) {
    const int i = BorderIndex(place, size, Border::kMirror) - places.first;
    if (i >= 0 && i < places.count) all[i].push_back(place / side);
  }
  return all;
}

void CountInTiles(const ClaheTables& tables, const Shape& whole, const ConstImageView& pixels,
                  const Rect& part, std::vector<std::uint64_t>& counts) {
  const ClaheGrid& grid = tables.grid;
  counts.resize(std::size_t{1} * grid.across * grid.down * grid.levels);
  const auto columns = TilesOfPlaces(part.Along(Axis::kX), whole.width,
                                     grid.TileWidth(whole.width, whole.height), grid.across);
  const auto rows = TilesOfPlaces(part.Along(Axis::kY), whole.height,
                                  grid.TileHeight(whole.width, whole.height), grid.down);
  ForEachPixel(pixels, [&](const auto& read, int x, int y) {
    const int level = tables.LevelOf(read);
    if (level < 0) return;
    for (const std::size_t row : rows[y]) {
      for (const int column : columns[x])
        ++counts[(row * grid.across + column) * grid.levels + level];
    }
  });
}

}  // namespace

void Tally::Add(const Tally& other) {
  counts.resize(std::max(counts.size(), other.counts.size()));
  std::ranges::transform(other.counts, counts, counts.begin(), std::plus());
  least = std::min(least, other.least);
  greatest = std::max(greatest, other.greatest);
}

// The pass before an Otsu measures the least and the greatest sample.
Otsu::Bins Measurement::BinsOf(const Otsu& otsu) const {
  return {otsu.levels, tables_.back().front(), tables_.back().back()};
}

void Measurement::Count(const ConstImageView& pixels, const Rect& part, Tally& tally) const {
  std::vector<std::uint64_t>& counts = tally.counts;
  if (const auto* percentiles = std::get_if<Percentiles>(&pass().operation)) {
    const Keys keys = KeysOf(input().type);
    counts.resize(std::size_t{round_ == 0 ? 1U : Percentiles::Search::kSought} << digit_bits());
    ForEachCountedSample(pixels, percentiles->counted,
                         [&, from = shift(), bits = digit_bits()](float sample) {
                           const unsigned key = keys.Of(sample);
                           if (const int counter = search_.CounterOf(key, from, bits); counter >= 0)
                             ++counts[counter];
                           tally.least = std::min(tally.least, key);
                           tally.greatest = std::max(tally.greatest, key);
                         });
  } else if (const auto* otsu = std::get_if<Otsu>(&pass().operation)) {
    const Otsu::Bins bins = BinsOf(*otsu);
    counts.resize(bins.count);
    // Another processor may round a sample otherwise in this round than in the last.
    ForEachCountedSample(pixels, otsu->counted, [&](float sample) {
      ++counts[std::clamp(bins.Of(sample), 0, bins.count - 1)];
    });
  } else {
    CountInTiles(std::get<ClaheTables>(pass().operation), input(), pixels, part, counts);
  }
}

void Measurement::EndRound(Tally tally) {
  if (const auto* percentiles = std::get_if<Percentiles>(&pass().operation)) {
    return EndPercentiles(*percentiles, tally);
  }
  if (const auto* otsu = std::get_if<Otsu>(&pass().operation)) {
    tally.counts.resize(BinsOf(*otsu).count);
    return Conclude({Otsu::Threshold(BinsOf(*otsu), tally.counts.data())});
  }
  const auto& tables = std::get<ClaheTables>(pass().operation);
  std::vector<float> table(sized_.ShapeOf(pass_).samples());
  tally.counts.resize(table.size());
  for (std::size_t row = 0; row < table.size(); row += tables.grid.levels)
    tables.Equalise(std::span(tally.counts).subspan(row, tables.grid.levels), &table[row]);
  Conclude(std::move(table));
}

void Measurement::EndPercentiles(const Percentiles& percentiles, const Tally& tally) {
  const Keys keys = KeysOf(input().type);
  std::vector counts = tally.counts;
  counts.resize(std::size_t{Percentiles::Search::kSought} << digit_bits());
  if (round_ == 0) search_.Begin(percentiles, counts.data(), digit_bits());
  // If this round has fewer samples where one is sought than the last had, the search ends there.
  for (std::size_t last = (1U << digit_bits()) - 1; last < counts.size();
       last += 1U << digit_bits())
    counts[last] = ~std::uint64_t{0};
  search_.Narrow(counts.data(), shift(), digit_bits());
  if (percentiles.percents == Percentiles().percents && !search_.empty) {
    Conclude({keys.Value(tally.least), keys.Value(tally.greatest)});
  } else if (shift() == 0 || search_.empty) {
    Conclude({search_.Result(0, keys), search_.Result(1, keys)});
  } else {
    ++round_;
    return;
  }
  // The histogram of integers has all that an Otsu needs.
  if (done() || keys.bits > 16 || !std::holds_alternative<Otsu>(pass().operation)) return;
  const std::size_t first = std::min<std::size_t>(tally.least, tally.counts.size());
  EndRound({{tally.counts.begin() + static_cast<std::ptrdiff_t>(first), tally.counts.end()}});
}

void Measurement::Conclude(std::vector<float> table) {
  tables_.push_back(std::move(table));
  FindNextPass();
}

void Measurement::FindNextPass() {
  do {
    ++pass_;
  } while (!done() && !IsMeasure(pass().operation));
  round_ = 0;
  search_ = {};
}

}  // namespace sluice
