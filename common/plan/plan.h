#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "common/plan/operations.h"

namespace sluice {

// All that a plan depends on in an image. Its size is not among them.
struct ImageKind {
  SampleType type = SampleType::kU8;
  int channels = 1;
  bool alpha = false;  // The last channel is alpha, and is to be treated as such.
  SampleType output_type = SampleType::kU8;
  bool turned = false;          // It is displayed with its width and height exchanged.
  std::optional<float> nodata;  // The value of a missing sample, which may be NaN.
  bool names_nodata = true;     // The result can say which value that is in it.

  // u8 and u16 map full range to full range; other changes of type keep the numbers.
  [[nodiscard]] double RangeGain() const;
  [[nodiscard]] std::optional<float> OutputNodata() const;
  bool operator==(const ImageKind& other) const;
};

// An image in a plan: the output of the pass at this place, or the plan's input.
using Value = int;
constexpr Value kInput = -1;

// One reading and writing of the whole image.
struct Pass {
  int step = 0;  // Its step's place in the chain.
  SampleType output_type = SampleType::kF32;
  Operation operation;
  Value source = kInput;
  Value second = kInput;  // The source again, unless the operation says what it is for.
  Value last_reader = 0;  // After that pass, the output's memory is free.

  // Null for other operations.
  [[nodiscard]] const Kernel* kernel() const;
  [[nodiscard]] Sampling sampling() const;
  // The input that one output depends on. It is centred unless the kernel says otherwise.
  [[nodiscard]] Footprint Window() const;
};

// A chain, resolved for one kind of image into what a back end runs, in order. The last pass writes
// the result. The others write f32, or the input's type where that loses nothing. Immutable once
// made.
struct Plan {
  ImageKind kind;
  std::string implementation;
  int steps = 0;
  std::vector<Pass> passes;

  [[nodiscard]] SampleType TypeOf(Value value) const {
    return value == kInput ? kind.type : passes[value].output_type;
  }
  // Of each pass's output.
  [[nodiscard]] std::vector<Shape> Shapes(const Shape& input) const;
  [[nodiscard]] Shape OutputShape(const Shape& input) const { return Shapes(input).back(); }
  [[nodiscard]] bool resizes() const;

  // Whether the two differ in nothing but the values of their taps, and so can share a launch.
  [[nodiscard]] bool BatchesWith(const Plan& other) const;
};

// Each once, in the order of the passes.
std::vector<const Kernel*> KernelsOf(const Plan& plan);

}  // namespace sluice
