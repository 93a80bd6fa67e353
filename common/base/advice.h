#pragma once

#include <string>
#include <string_view>

#include "sluice/status.h"

// Puts a Status's suggestions into words. Code that throws names a setting by its field, and never
// by a flag, since only the front end knows what its user calls that setting.
namespace sluice {

// One front end's names for the settings and their values.
class Spelling {
 public:
  virtual ~Spelling() = default;

  // The name of a setting, such as `--type`. A field that it does not know stays as it is.
  [[nodiscard]] virtual std::string Setting(std::string_view field) const = 0;
  // What stands between that name and a value.
  [[nodiscard]] virtual std::string_view Separator() const { return " "; }
  [[nodiscard]] virtual std::string Value(std::string_view /*field*/,
                                          const std::string& value) const {
    return value;
  }
};

// `status` with a message that ends in its suggestions, as in "JPEG cannot hold i16 samples; use
// --type u8, or --format png or tif". That replaces any advice from an earlier call.
Status WithAdvice(Status status, const Spelling& spelling);

// `status` with "CONTEXT: " before its message. Unlike a new Error made from what(), it keeps the
// field and the suggestions.
Status WithContext(std::string_view context, Status status);

}  // namespace sluice
