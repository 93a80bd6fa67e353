#include "native/arrangement.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <format>
#include <utility>

#include "common/base/arithmetic.h"
#include "common/base/names.h"
#include "kernels/cuda/batch.h"
#include "sluice/status.h"

namespace sluice::native {
namespace {

struct ArrayAxis {
  std::ptrdiff_t stride;
  int length;
};

std::array<ArrayAxis, 5> AxesOf(const ConstArrayView& array) {
  const auto [image, row, column, channel, slice] = array.strides;
  return {{{image, array.count},
           {slice, array.shape.depth},
           {row, array.shape.height},
           {column, array.shape.width},
           {channel, array.shape.channels}}};
}

std::intptr_t AddressOf(const ConstArrayView& array) {
  return reinterpret_cast<std::intptr_t>(array.data);
}

// The address of its first byte in memory, and that after its last.
std::pair<std::intptr_t, std::intptr_t> BoundsOf(const ConstArrayView& array) {
  std::intptr_t first = AddressOf(array);
  std::intptr_t end = first + static_cast<std::intptr_t>(SampleBytes(array.shape.type));
  for (const auto [stride, length] : AxesOf(array))
    (stride < 0 ? first : end) += stride * (length - 1);
  return {first, end};
}

bool MayOverlap(const ConstArrayView& one, const ConstArrayView& other) {
  const auto [first, end] = BoundsOf(one);
  const auto [other_first, other_end] = BoundsOf(other);
  return first < other_end && other_first < end;
}

bool MayOverlapItself(const ConstArrayView& array) {
  std::array axes = AxesOf(array);
  std::ranges::sort(axes, {}, [](const ArrayAxis& axis) { return std::abs(axis.stride); });
  auto covered = static_cast<std::ptrdiff_t>(SampleBytes(array.shape.type));
  for (const auto [stride, length] : axes) {
    if (length > 1 && std::abs(stride) < covered) return true;
    covered += std::abs(stride) * (length - 1);
  }
  return false;
}

bool IsAlignedToSamples(const ConstArrayView& array) {
  std::intptr_t starts = AddressOf(array);
  for (const auto [stride, length] : AxesOf(array)) starts |= length > 1 ? stride : 0;
  return starts % static_cast<std::intptr_t>(SampleBytes(array.shape.type)) == 0;
}

bool KernelsCanTake(const ConstArrayView& array, bool volume) {
  const Strides packed = Strides::Interleaved(array.shape);
  const std::ptrdiff_t row = array.shape.height > 1 ? array.strides.row : packed.row;
  if (!HasPackedRows(array) || row < packed.row) return false;
  if (volume &&
      (row != packed.row || (array.shape.depth > 1 && array.strides.slice != packed.slice)))
    return false;
  if (array.space == MemorySpace::kHost) return true;
  const std::ptrdiff_t image = array.count > 1 ? array.strides.image : 0;
  return row == packed.row && (array.count == 1 || image >= packed.image) &&
         (AddressOf(array) | image) % std::ptrdiff_t{cuda::kLeastAlignment} == 0;
}

ArrayView RoomFor(const ConstArrayView& array, const AllocateBytes& allocate) {
  const std::size_t pitch = cuda::AlignedBytes(array.shape);
  if (static_cast<double>(pitch) * array.count > 0x1p60) throw std::bad_alloc();
  ArrayView room{allocate(pitch * array.count), array.shape, array.count, array.space};
  room.strides.image = static_cast<std::ptrdiff_t>(pitch);
  return room;
}

// An input is handled as an ArrayView too, and is never written.
ArrayView Writable(const ConstArrayView& array) {
  return {const_cast<void*>(array.data), array.shape, array.count, array.space, array.strides};
}

// A copy takes each slice of a volume as an image.
void AddCopy(const ArrayView& from, const ArrayView& to, std::vector<ArrayCopy>& copies) {
  if (from.shape.depth == 1) return copies.push_back({from, to});
  const auto slices = [](ArrayView array, int volume) {
    array.data = static_cast<std::byte*>(array.data) + volume * array.strides.image;
    array.count = std::exchange(array.shape.depth, 1);
    array.strides.image = array.strides.slice;
    return array;
  };
  for (int i = 0; i < from.count; ++i) copies.push_back({slices(from, i), slices(to, i)});
}

ArrayView PlaneOf(ArrayView array, int channel) {
  array.data = static_cast<std::byte*>(array.data) + channel * array.strides.channel;
  array.shape.channels = 1;
  return array;
}

bool HasEvenPlanes(const ConstArrayView& array) {
  const bool countable = std::int64_t{array.count} * array.shape.channels <= INT32_MAX;
  return countable &&
         (array.count == 1 || array.strides.image == array.strides.channel * array.shape.channels);
}

// Each plane of each image as an image, for an array that HasEvenPlanes.
ArrayView AllPlanesOf(ArrayView array) {
  array.count *= std::exchange(array.shape.channels, 1);
  array.strides.image = array.strides.channel;
  return array;
}

}  // namespace

bool HasPackedRows(const ConstArrayView& array) {
  const Strides packed = Strides::Interleaved(array.shape);
  return (array.shape.channels == 1 || array.strides.channel == packed.channel) &&
         (array.shape.width == 1 || array.strides.column == packed.column);
}

ImageView ImageOf(const ArrayView& array, int index) {
  return {static_cast<std::byte*>(array.data) + index * array.strides.image, array.shape,
          array.shape.height > 1 ? static_cast<std::size_t>(array.strides.row) : 0, array.space};
}

void CheckArrays(const ArrayPlans& plans, const ConstArrayView& input, const ArrayView& output) {
  const auto refuse = [](const std::string& cause) { throw Error(Reason::kBadRequest, cause); };
  const auto describe = [](int count, const Shape& shape) {
    return std::format("{} of {}x{} {}", count, SizeText(WholeImage(shape)), shape.channels,
                       Name(shape.type));
  };
  if (input.count < 0) refuse(std::format("an array cannot have {} images", input.count));
  if (output.shape != plans.output || output.count != input.count) {
    refuse(std::format("the results are {}, but the output holds {}",
                       describe(input.count, plans.output), describe(output.count, output.shape)));
  }
  if (input.space != output.space)
    refuse("the input and the output must both be on the host, or both on the GPU");
  if (input.count == 0) return;
  if (input.data == nullptr || output.data == nullptr) refuse("an array has no memory");
  if (!IsAlignedToSamples(input) || !IsAlignedToSamples(output))
    refuse("an array is not aligned to its samples");
  if (MayOverlapItself(output)) refuse("the output's strides put several samples in one place");
}

ArrayView PlaceOutput(const ArrayView& output, const AllocateBytes& allocate,
                      std::vector<ArrayCopy>& after, bool volume) {
  if (KernelsCanTake(output, volume)) return output;
  const ArrayView room = RoomFor(output, allocate);
  AddCopy(room, output, after);
  return room;
}

Arrangement Arrange(const ArrayPlans& plans, const ConstArrayView& input, const ArrayView& output,
                    const AllocateBytes& allocate) {
  Arrangement arranged;
  const bool overlap = MayOverlap(input, output);
  const auto add = [&](const Plan& plan, ArrayView from, const ArrayView& to) {
    if (overlap || !KernelsCanTake(from, plan.volume)) {
      const ArrayView room = RoomFor(from, allocate);
      AddCopy(std::exchange(from, room), room, arranged.before);
    }
    const ArrayView written = PlaceOutput(to, allocate, arranged.after, plan.volume);
    std::vector<Work>& batch = arranged.batches.emplace_back();
    batch.reserve(from.count);
    for (int i = 0; i < from.count; ++i)
      batch.push_back({&plan, ImageOf(from, i), ImageOf(written, i)});
  };

  const ArrayView whole = Writable(input);
  const auto& planes = plans.planes;
  if (planes.empty() || std::abs(input.strides.channel) < std::abs(input.strides.column) ||
      input.shape.width == 1) {
    add(*plans.interleaved, whole, output);
  } else if (std::ranges::count(planes, planes.front()) == std::ssize(planes) &&
             HasEvenPlanes(input) && HasEvenPlanes(output)) {
    add(*planes.front(), AllPlanesOf(whole), AllPlanesOf(output));
  } else {
    for (int c = 0; c < input.shape.channels; ++c)
      add(*planes[c], PlaneOf(whole, c), PlaneOf(output, c));
  }
  return arranged;
}

}  // namespace sluice::native
