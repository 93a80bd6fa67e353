#include "common/filters/chain.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "common/base/fields.h"
#include "common/base/text.h"
#include "common/filters/catalogue.h"
#include "common/formats/icc_header.h"
#include "sluice/status.h"

namespace sluice {
namespace {

// A stream may bring every kind of image.
constexpr std::size_t kMaxCachedPlans = 16;

ImageKind WidestKind() { return {.type = SampleType::kF32, .output_type = SampleType::kF32}; }

int ColoursOfTarget(const Options& options) {
  if (!options.profile) return 0;
  const std::string& icc = options.profile->icc;
  if (icc.empty()) return 3;
  if (const auto colours =
          ProfileColours({reinterpret_cast<const std::uint8_t*>(icc.data()), icc.size()}))
    return *colours;
  throw Error(Reason::kBadOption, "the profile is not a whole ICC profile for grey, RGB or CMYK",
              fields::kProfile);
}

Options Checked(Options options) {
  if (options.profile && options.palette == PaletteMode::kKeep) {
    throw Error(Reason::kBadOption, "a palette's indices cannot be converted to a profile",
                fields::kPalette, {{fields::kPalette}});
  }
  if (!std::isfinite(options.border_value)) {
    throw Error(Reason::kBadOption, "the border value must be a finite number",
                fields::kBorderValue);
  }
  constexpr std::size_t kMostExtensions = 1000;
  constexpr std::size_t kLongestName = 68;  // What a FITS card can hold.
  if (options.extensions.size() > kMostExtensions) {
    throw Error(Reason::kBadOption,
                std::format("at most {} extensions may be named", kMostExtensions),
                fields::kExtensions);
  }
  for (std::string& name : options.extensions) {
    name = std::string(Trim(name));
    if (name.empty() || name.size() > kLongestName) {
      throw Error(Reason::kBadOption, std::format("{} cannot name an extension", Quoted(name)),
                  fields::kExtensions);
    }
  }
  options.implementation = Lower(Trim(options.implementation));
  if (options.volume && options.implementation != "auto" && options.implementation != "cpu") {
    throw Error(Reason::kBadOption,
                std::format("the implementation {} is for images, and not for volumes",
                            Quoted(options.implementation)),
                fields::kImplementation, {{fields::kImplementation, {"auto"}}});
  }
  if (options.volume && options.alpha == AlphaMode::kAuto) {
    throw Error(Reason::kBadOption, "in a volume, alpha is one more channel", fields::kAlpha,
                {{fields::kAlpha, {"plain"}}});
  }
  if (options.volume && options.frames == FrameMode::kAll) {
    throw Error(Reason::kBadOption, "an animation's frames are no volume", fields::kFrames,
                {{fields::kFrames}});
  }
  return options;
}

}  // namespace

ChainBuilder::ChainBuilder(std::vector<Step> steps, Options options, ReferenceDecoder decode)
    : steps_(std::move(steps)),
      options_(Checked(std::move(options))),
      widest_(
          WidestKind(), options_.implementation, *kernels_,
          {options_.linear, ColoursOfTarget(options_), true, std::move(decode), options_.volume}) {
  if (steps_.empty() || steps_.size() > kMaxChainSteps) {
    throw Error(Reason::kBadStep,
                std::format("a chain has 1 to {} steps, not {}", kMaxChainSteps, steps_.size()),
                fields::kSteps);
  }
  for (const Step& step : steps_) {
    bytes_beside_kernels_ +=
        step.text.size() + (step.taps ? step.taps->values.size() * sizeof(float) : 0);
  }
}

std::span<const Pass> ChainBuilder::AddNextStep() {
  const Plan& plan = widest_.plan();
  const std::size_t before = plan.passes.size();
  AddStep(widest_, steps_[plan.steps], options_);
  const auto added = std::span(plan.passes).subspan(before);
  bytes_beside_kernels_ += kMaxCachedPlans * added.size_bytes();
  // A Gaussian has a second, shorter form for u8 images.
  for (const Kernel* kernel : KernelsOf(added)) {
    bytes_beside_kernels_ += kernel->row().size_bytes() + kernel->column().size_bytes();
  }
  return added;
}

std::size_t ChainBuilder::bytes() const { return bytes_beside_kernels_ + kernels_->bytes(); }

Chain::Chain(std::vector<Step> steps, Options options)
    : Chain(ChainBuilder(std::move(steps), std::move(options))) {}

Chain::Chain(ChainBuilder builder) {
  while (!builder.done()) builder.AddNextStep();
  demands_ = builder.widest_.demands();
  widest_ = std::make_shared<const Plan>(std::move(builder.widest_).Finish());
  steps_ = std::move(builder.steps_);
  options_ = std::move(builder.options_);
  kernels_ = std::move(builder.kernels_);
  habits_ = HabitsIn(steps_);
}

std::shared_ptr<const Plan> Chain::PlanFor(const ImageKind& kind) const {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(plans_, kind, &Plan::kind);
  if (found != plans_.end()) return *found;
  if (plans_.size() == kMaxCachedPlans) plans_.clear();
  PlanBuilder plan(kind, options_.implementation, *kernels_,
                   {.linear = options_.linear,
                    .target_colours = ColoursOfTarget(options_),
                    .volume = options_.volume,
                    .exact_nodata = options_.exact_nodata});
  for (const Step& step : steps_) {
    AddStep(plan, step, options_, &step == &steps_.back());
  }
  return plans_.emplace_back(std::make_shared<const Plan>(std::move(plan).Finish()));
}

}  // namespace sluice
