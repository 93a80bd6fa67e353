#pragma once

#include <optional>
#include <set>
#include <string>

#include "common/filters/kernel_cache.h"
#include "common/filters/ranges.h"
#include "common/filters/references.h"
#include "common/plan/plan.h"

namespace sluice {

struct PlanSettings {
  bool linear = false;
  int target_colours = 0;  // Of the profile that colours are converted to. Zero: there is none.
  // The plan only serves to check the steps. They refuse nothing that another image would allow.
  bool checking = false;
  ReferenceDecoder decode;  // May be empty.
  bool volume = false;
  std::optional<double> exact_nodata;  // As in Options.
};

// What a chain's steps ask of whoever reads its images.
struct Demands {
  bool floats = false;           // The result is f32, unless a type is given.
  bool ink = false;              // CMYK is to come as it is stored.
  std::set<int> stack_channels;  // The channels of a hyperstack that are treated apart.
  bool all_stack_channels = false;
  bool cubic_voxels = false;  // A step takes a sigma for all three axes.
};

// The state of the colours in which a step takes them. Under a profile and in linear light, each
// change waits for the first step that needs it, so that a crop or a shrink leaves it fewer pixels.
enum class ColourNeed {
  kOriginal,   // It compares them with a reference.
  kAny,        // It only moves pixels.
  kLinear,     // It averages pixels, in whatever colour space.
  kConverted,  // It adds pixels of a given colour.
  kStored,     // Converted, and not in linear light.
  kWorking,    // Converted, and in linear light if that is asked for.
};

// A plan in the making, with the passes that come before its steps and after them: no-data becomes
// NaN for the steps that compute, and is restored at the end; and likewise with linear light.
class PlanBuilder {
 public:
  // Borrows `kernels`.
  PlanBuilder(const ImageKind& kind, std::string implementation, KernelCache& kernels,
              PlanSettings settings = {});

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] KernelCache& kernels() const { return *kernels_; }
  [[nodiscard]] const PlanSettings& settings() const { return settings_; }
  [[nodiscard]] Demands& demands() { return demands_; }
  // Whether the image has a no-data value that can occur and is not NaN already.
  [[nodiscard]] bool has_nodata() const;
  // Whether that value has become NaN by now.
  [[nodiscard]] bool has_marked_missing() const { return unmarked_.has_value(); }
  // Of a value whose alpha is to be treated as such, else kNoChannel.
  [[nodiscard]] int AlphaChannel(Value value) const;

  // Whether that alpha is a mask.
  [[nodiscard]] bool HasMask(Value value) const;

  // These are of the latest value.
  [[nodiscard]] int orientation() const { return orientation_; }
  [[nodiscard]] const Ranges& ranges() const { return ranges_; }
  [[nodiscard]] Ranges& ranges() { return ranges_; }

  // With `by_planes`, a volume's slices stay apart until the next step.
  void BeginStep(bool by_planes) {
    ++plan_.steps;
    in_depth_ = settings_.volume && !by_planes;
  }
  // Whether the step works in three dimensions.
  [[nodiscard]] bool in_depth() const { return in_depth_; }
  // These two throw kBadStep where the plan grows too long. For the second, down is along the
  // depth.
  Value Add(Operation operation, Value input, std::optional<Value> second_input = {});
  Value AddAlongDepth(Operation operation, Value input);
  // Sets Pass::iterations_left of the passes after `before`.
  void MarkIteration(Value before, int left);
  // The latest value, in a type to compute with, and with NaN for no-data. Steps that only move
  // samples do not ask for it, and so copy them exactly.
  Value WithMissingMarked();
  void Warn(std::string warning);

  // Makes the two Bleed passes that end in `bled` reach as far as the passes after them
  // read.
  void SetReachOfBleed(Value bled);

  // These four are in plan_colours.cpp, and throw kBadStep.
  void PrepareColours(ColourNeed need);
  // Makes CMYK RGB, even where no profile was asked for.
  void ConvertInk();
  // For a step after which the values are no longer light.
  void EndLinearLight() { settings_.linear = false; }
  // A colour's stored value, in the light that the latest value is in.
  [[nodiscard]] double InLatestLight(double value, int channel) const;

  // Throws kBadOption where the output's type cannot hold the no-data value.
  Plan Finish() &&;

 private:
  [[nodiscard]] const std::shared_ptr<const ColourTransform>& transform() const;
  [[nodiscard]] Tones LightTones(bool to_linear) const;
  [[nodiscard]] Aspect AspectOf(const Operation& operation) const;
  void ConvertColours(bool to_linear);
  void SetLight(bool linear);
  void FinishColours();
  void StoreMissing();
  [[nodiscard]] bool LinesUpWithResult(Value value) const;

  Plan plan_;
  KernelCache* kernels_;
  PlanSettings settings_;
  Demands demands_;
  std::optional<Value> unmarked_;  // The value whose missing samples were marked, once they are.
  int orientation_;
  Ranges ranges_;
  bool is_linear_ = false;
  bool in_depth_ = false;
};

}  // namespace sluice
