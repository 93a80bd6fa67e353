#pragma once

#include <concepts>
#include <cstddef>
#include <variant>

#include "common/plan/channel_layout.h"
#include "common/plan/geometry.h"
#include "common/plan/image_change.h"
#include "sluice/image.h"

// What an operation must say about itself. Strips, tiles, limits, halos and metadata are all worked
// out from these answers, so none has a default. The operations are in common/operations.
namespace sluice {

struct Traits {
  // What it takes from its second input. Pixels are read from the same rectangle of both inputs. A
  // table is what an earlier pass measured, and is read whole.
  enum class SecondInput { kUnused, kPixels, kSize, kTable };
  // An operation that computes can write any sample type. One that selects writes what it reads.
  enum class Writes { kAnyType, kInputType };
  // Whether it treats every position alike, so that it can run on a part of an image as if that
  // were the whole.
  enum class Position { kIgnored, kMatters };

  constexpr Traits(SecondInput second, Writes output, Position place)
      : second_input(second), writes(output), position(place) {}

  SecondInput second_input;
  Writes writes;
  Position position;
};

struct Channels {
  int count = 1;
  ChannelLayout layout;

  bool operator==(const Channels&) const = default;
};

struct InputShapes {
  Shape input;
  Shape second_input;
};

// The size of an output, and where its pixels lie in the input.
struct Geometry {
  static constexpr Geometry Unchanged(const Shape& input) { return {input.width, input.height}; }

  int width = 0;
  int height = 0;
  CoordinateMap coordinates;
  int turn = 1;  // These two are as in ImageChange.
  bool upright = false;
};

struct Cost {
  double multiply_adds = 0;     // As the slowest back end works. A comparison counts as one.
  std::size_t table_bytes = 0;  // Of weights that a back end works out for this size of image.
};

// In double, as the product may be past any integer.
constexpr double CountSamples(const Shape& shape) {
  return static_cast<double>(shape.pixels()) * shape.channels;
}

template <class T>
concept DescribesItself =
    std::equality_comparable<T> &&  // Passes with equal operations can share a launch.
    requires(const T& operation, const Channels& channels, const InputShapes& inputs,
             const Shape& output, const Rect& part, const ValueChange& values) {
      { T::kTraits } -> std::same_as<const Traits&>;
      // These two throw Error for an image that the operation cannot take.
      { operation.OutputChannels(channels) } -> std::same_as<Channels>;
      { operation.OutputGeometry(inputs) } -> std::same_as<Geometry>;
      // All the input that this part of the output depends on, which may be WholeImage.
      { operation.InputRect(inputs, part) } -> std::same_as<Rect>;
      // What the output's values are, given what those of the two inputs are.
      { operation.Values(values, values) } -> std::same_as<ValueChange>;
      { operation.CostOf(inputs, output) } -> std::same_as<Cost>;
    };

// An operation that computes each pixel from the pixels at its place needs no code in a back end.
// It says `kPerPixel`, and has `Write(pixel)` for host and device, where `pixel` has:
//
//   int x, y, width, height, channels    its place, and the input's shape
//   float In(channel), Second(channel)   the two inputs
//   float Table(index)                   the second input, where that is a table
//   void Out(channel, value)
//
// One that has SharedTables has `Placed(place)` instead, which returns a struct with that `Write`.
// `place(table)` gives a table's floats where the back end can read them. Any operation with such
// tables gives their size as `shared_bytes()`.
template <class T>
concept PixelOperation = DescribesItself<T> && T::kPerPixel;

template <PixelOperation Kind, class Place>
auto PixelWriterOf(const Kind& operation, [[maybe_unused]] const Place& place) {
  if constexpr (requires { operation.Placed(place); }) {
    return operation.Placed(place);
  } else {
    return operation;
  }
}

// An operation that never mixes an image's colours may say `kChannelsApart`. An array whose
// channels are planes is then filtered as it lies, and need not be interleaved first.
template <class T>
concept KeepsChannelsApart = DescribesItself<T> && T::kChannelsApart;

// One whose GPU kernel reads each image's own operation may say `kDiffersByImage`. Its passes can
// then share a launch though they are not equal.
template <class T>
concept DiffersByImage = DescribesItself<T> && T::kDiffersByImage;

// One that reads several slices at once says `kReadsVolumes`. Its shapes and rectangles have depth.
// Any other works on images, and its pass says which those are in a volume.
template <class T>
concept ReadsVolumes = DescribesItself<T> && T::kReadsVolumes;

// One that makes a table of its whole input says `kMeasures`. For an image in blocks, that table
// is measured beforehand: see common/blocks/measurement.h.
template <class T>
concept Measures = DescribesItself<T> && T::kMeasures;

template <DescribesItself... Operations>
using OneOf = std::variant<Operations...>;

}  // namespace sluice
