#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/filters/step_text.h"
#include "common/plan/operation.h"
#include "sluice/info.h"
#include "sluice/recipe.h"

namespace sluice {

// What a filter may know of the image that reaches its step.
struct StepImage {
  SampleType source_type = SampleType::kU8;  // Before the first step. It sets the range of values.
  Channels channels;
  int orientation = 1;           // As EXIF numbers it.
  std::function<float()> range;  // What white is by now. It throws as Ranges::white.

  // Throws kBadStep unless it is grey, RGB or CMYK.
  [[nodiscard]] int Colours() const;
};

struct Sides {
  int width = 1;
  int height = 1;
  int depth = 1;
};

// The values in one step, with the defaults filled in. A reader throws kBadStep, naming the key,
// where the value is not what it reads.
class Arguments {
 public:
  // Throws kBadStep where `text` has a key that is not among `parameters`. Borrows the others.
  Arguments(StepText text, const std::vector<ParameterInfo>& parameters, const Taps* taps,
            std::span<const Reference> references = {});

  // For a default that depends on other values.
  void SetDefault(const std::string& key, std::string value) {
    values_.emplace(key, std::move(value));
  }

  [[nodiscard]] bool Has(std::string_view key) const { return values_.contains(key); }
  [[nodiscard]] const std::string& Text(std::string_view key) const;
  [[nodiscard]] double Number(std::string_view key) const;
  // One or more, between spaces or commas.
  [[nodiscard]] std::vector<double> Numbers(std::string_view key) const;
  [[nodiscard]] double Between(std::string_view key, double least, double most) const;
  [[nodiscard]] double Positive(std::string_view key, std::optional<int> most = {}) const;
  [[nodiscard]] int Integer(std::string_view key, int least, int most) const;
  [[nodiscard]] bool Flag(std::string_view key) const;
  [[nodiscard]] std::string Choice(std::string_view key,
                                   const std::vector<std::string>& choices) const;
  // `5` or `5x3`; in three dimensions, `5` or `5x5x3`.
  [[nodiscard]] Sides Size(std::string_view key) const;
  [[nodiscard]] Sides OddSize(std::string_view key) const;

  // Whether the step works in three dimensions.
  [[nodiscard]] bool in_depth() const { return in_depth_; }
  void SetInDepth(bool in_depth) { in_depth_ = in_depth; }
  // Throws kBadStep, saying that `what` needs it, unless it does.
  void RequireDepth(std::string_view what) const;
  // As Has, for a key that needs it.
  [[nodiscard]] bool HasInDepth(std::string_view key) const;

  // May be null.
  [[nodiscard]] const Taps* attached_taps() const { return taps_; }
  [[nodiscard]] std::span<const Reference> references() const { return references_; }

  [[noreturn]] void Refuse(std::string_view key, std::string_view expected) const;

 private:
  decltype(StepText::values) values_;
  const Taps* taps_;
  std::span<const Reference> references_;
  bool in_depth_ = false;
};

}  // namespace sluice
