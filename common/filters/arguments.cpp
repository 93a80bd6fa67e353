#include "common/filters/arguments.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "common/base/fields.h"
#include "common/base/text.h"
#include "common/plan/kernel.h"
#include "sluice/status.h"

namespace sluice {
namespace {

std::optional<int> WholeNumber(std::string_view text, int least, int most) {
  const auto number = ParseNumber(text);
  if (!number || *number != std::floor(*number) || *number < least || *number > most) {
    return std::nullopt;
  }
  return static_cast<int>(*number);
}

}  // namespace

int StepImage::Colours() const {
  if (const int colours = channels.layout.ColoursAmong(channels.count)) return colours;
  throw Error(
      Reason::kBadStep,
      std::format("it needs grey, RGB or CMYK, and this image has {} channels that are not colours",
                  channels.count - (channels.layout.alpha ? 1 : 0)),
      fields::kSteps);
}

Arguments::Arguments(StepText text, const std::vector<ParameterInfo>& parameters, const Taps* taps,
                     std::span<const Reference> references)
    : values_(std::move(text.values)), taps_(taps), references_(references) {
  std::vector<std::string> keys;
  for (const ParameterInfo& parameter : parameters) {
    keys.push_back(parameter.name);
    if (!parameter.default_value.empty()) values_.emplace(parameter.name, parameter.default_value);
  }
  for (const auto& [key, value] : values_) {
    if (std::ranges::count(keys, key) == 0) {
      throw Error(Reason::kBadStep, UnknownName("parameter", key, keys));
    }
  }
}

const std::string& Arguments::Text(std::string_view key) const {
  return values_.at(std::string(key));
}

double Arguments::Number(std::string_view key) const {
  const auto number = ParseNumber(Text(key));
  if (!number || !std::isfinite(static_cast<float>(*number))) Refuse(key, "a finite number");
  return *number;
}

// Brackets are ignored, so that a list from Python can be pasted.
std::vector<double> Arguments::Numbers(std::string_view key) const {
  constexpr std::size_t kMost = 4096;
  std::string text = Text(key);
  std::ranges::replace_if(
      text, [](char c) { return std::string_view(",;\t[]()").find(c) != std::string_view::npos; },
      ' ');
  std::vector<double> numbers;
  for (const std::string_view part : Split(text, ' ')) {
    if (part.empty()) continue;
    const auto number = ParseNumber(part);
    if (!number || !std::isfinite(static_cast<float>(*number))) Refuse(key, "finite numbers");
    numbers.push_back(*number);
  }
  if (numbers.empty() || numbers.size() > kMost) Refuse(key, std::format("1 to {} numbers", kMost));
  return numbers;
}

double Arguments::Between(std::string_view key, double least, double most) const {
  const double number = Number(key);
  if (number < least || number > most) Refuse(key, std::format("from {} to {}", least, most));
  return number;
}

double Arguments::Positive(std::string_view key, std::optional<int> most) const {
  const double number = Number(key);
  if (number <= 0) Refuse(key, "above zero");
  if (most && number > *most) Refuse(key, std::format("at most {}", *most));
  return number;
}

int Arguments::Integer(std::string_view key, int least, int most) const {
  const auto number = WholeNumber(Text(key), least, most);
  if (!number) Refuse(key, std::format("a whole number from {} to {}", least, most));
  return *number;
}

bool Arguments::Flag(std::string_view key) const {
  const std::string value = Lower(Text(key));
  if (value == "1" || value == "true" || value == "yes") return true;
  if (value == "0" || value == "false" || value == "no") return false;
  Refuse(key, "0 or 1");
}

std::string Arguments::Choice(std::string_view key, const std::vector<std::string>& choices) const {
  std::string value = Lower(Text(key));
  if (std::ranges::count(choices, value) == 0) Refuse(key, Join(choices, " or "));
  return value;
}

Sides Arguments::Size(std::string_view key) const {
  const std::string value = Lower(Text(key));
  std::vector<int> sides;
  for (const std::string_view side : Split(value, 'x'))
    sides.push_back(WholeNumber(side, 1, kMaxKernelSide).value_or(0));
  const bool numbers = std::ranges::count(sides, 0) == 0;
  if (numbers && sides.size() == 3) RequireDepth(std::format("{}={}", key, value));
  if (!numbers || (sides.size() != 1 && sides.size() != (in_depth_ ? 3 : 2))) {
    Refuse(key, std::format("N or WIDTHxHEIGHT{}, in whole numbers from 1 to {}",
                            in_depth_ ? "xDEPTH in a volume" : "", kMaxKernelSide));
  }
  sides.resize(in_depth_ ? 3 : 2, int{sides.front()});
  return {sides[0], sides[1], in_depth_ ? sides[2] : 1};
}

Sides Arguments::OddSize(std::string_view key) const {
  const Sides size = Size(key);
  if ((size.width & size.height & size.depth & 1) == 0) Refuse(key, "odd");
  return size;
}

void Arguments::RequireDepth(std::string_view what) const {
  if (in_depth_) return;
  if (Has("planes") && Flag("planes"))
    throw Error(Reason::kBadStep, std::format("{} cannot go with planes=1", what));
  throw Error(Reason::kBadStep, std::format("{} is for volumes", what), fields::kSteps,
              {{fields::kVolume}});
}

bool Arguments::HasInDepth(std::string_view key) const {
  if (Has(key)) RequireDepth(std::format("{}=", key));
  return Has(key);
}

void Arguments::Refuse(std::string_view key, std::string_view expected) const {
  throw Error(Reason::kBadStep,
              std::format("{} must be {}, not {}", key, expected, Quoted(Text(key))));
}

}  // namespace sluice
