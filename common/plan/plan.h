#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/operations/all.h"

namespace sluice {

// All that a plan depends on in an image. Its size is not among them.
struct ImageKind {
  SampleType type = SampleType::kU8;
  int channels = 1;
  bool alpha = false;  // The last channel is alpha, and is to be treated as such.
  SampleType output_type = SampleType::kU8;
  int orientation = 1;                  // As EXIF numbers it.
  std::optional<float> nodata;          // The value of a missing sample, which may be NaN.
  bool names_nodata = true;             // The result can say which value that is in it.
  std::optional<ChannelLayout> layout;  // Unset: the usual one for that many channels.
  int maximum = 0;  // The top of the range of u16 samples that use fewer bits. Otherwise zero.
  bool premultiplied = false;  // The colours are multiplied by alpha.
  int stack_channel = 0;  // Which of a hyperstack's channels this page is, and how many it has.
  int stack_channels = 1;
  // From its colour space to the result's. Null: both are sRGB. Plans that differ only in this have
  // the same passes, so one that is made before a file is decoded can stand for the one after.
  std::shared_ptr<const ColourTransform> transform;

  // u8 and u16 map full range to full range; other changes of type keep the numbers.
  [[nodiscard]] double RangeGain() const;
  [[nodiscard]] std::optional<float> OutputNodata() const;
  bool operator==(const ImageKind& other) const;
};

// An image in a plan: the output of the pass at this place, or the plan's input.
using Value = int;
constexpr Value kInput = -1;

Traits TraitsOf(const Operation& operation);

// The input that one output pixel depends on, counted from that pixel and away from any edge.
// Unset where that depends on the position.
std::optional<Rect> WindowOf(const Operation& operation);
bool IsMeasure(const Operation& operation);

// What a pass's operation takes for an image, in a volume. So most operations, and their kernels,
// serve volumes without knowing of them.
enum class Aspect {
  kSlices,  // Each slice.
  kRows,    // The rows of all slices, one below the other.
  kDepth,   // The slices as rows, so that down is along the depth.
  kVolume,  // The volume as it is, for an operation that ReadsVolumes.
};

// A volume as that is to see it. For kSlices it is one of them.
Shape SeenAs(Aspect aspect, const Shape& volume);

// One operation, applied to the whole image.
struct Pass {
  int step = 0;  // Its step's place in the chain.
  Operation operation;
  Value input = kInput;
  Value second_input = kInput;  // The input again, where the operation uses only one.
  SampleType output_type = SampleType::kF32;
  Channels output_channels;
  Value last_reader = 0;  // After that pass, the output's memory is free.
  Aspect aspect = Aspect::kSlices;
  // In an iterative step: the iterations from its own to the last. Early ones matter little from
  // afar.
  int iterations_left = 0;

  [[nodiscard]] Traits traits() const { return TraitsOf(operation); }
  // The inputs whose pixels or table it reads: one, or two that differ.
  [[nodiscard]] std::vector<Value> PixelInputs() const;
  // As WindowOf, along the axes of the image or volume.
  [[nodiscard]] std::optional<Rect> Window() const;
  // Null unless the operation is a Correlation.
  [[nodiscard]] const Kernel* kernel() const;
};

// A chain, resolved for one kind of image into what a back end runs, in order. The last pass writes
// the result. The others write f32, or the input's type where that loses nothing. Immutable once
// made.
struct Plan {
  ImageKind kind;
  std::string implementation;
  bool volume = false;  // It is for volumes, though one may have a single slice.
  int steps = 0;
  std::vector<Pass> passes;
  bool uses_transform = false;   // It has passes that depend on ImageKind::transform.
  bool converts = false;         // The result is in that transform's target space.
  std::optional<double> opaque;  // As in ValueChange.
  std::vector<std::string> warnings;

  // Adds a pass to the current step, and returns its output.
  Value Append(Operation operation, Value input, Value second_input,
               Aspect aspect = Aspect::kSlices);

  [[nodiscard]] Value result() const { return static_cast<Value>(passes.size()) - 1; }
  [[nodiscard]] SampleType TypeOf(Value value) const {
    return value == kInput ? kind.type : passes[value].output_type;
  }
  [[nodiscard]] Channels ChannelsOf(Value value) const;
  [[nodiscard]] ValueChange Values() const;
  // Throws for an image of a size that a step cannot take.
  [[nodiscard]] Shape OutputShape(const Shape& input) const;
  // Where it begins with a crop of an image: the rectangle outside which no back end reads the
  // input.
  [[nodiscard]] std::optional<Rect> Cropped(const Shape& input) const;

  // Whether it makes an image of a volume.
  [[nodiscard]] bool Projects() const;
  // Whether a part of an image, with its halo, can be filtered as if it were the whole.
  [[nodiscard]] bool IgnoresPosition() const;
  // Whether every pass KeepsChannelsApart.
  [[nodiscard]] bool FiltersChannelsApart() const;
  // Whether the two differ in nothing but the values of their taps and of what DiffersByImage, and
  // so can share a launch.
  [[nodiscard]] bool BatchesWith(const Plan& other) const;
};

// Each once, in the order of the passes.
std::vector<const Kernel*> KernelsOf(std::span<const Pass> passes);

}  // namespace sluice
