#pragma once

#include <string>
#include <string_view>

#include "common/base/advice.h"
#include "sluice/status.h"

namespace sluice::cli {

// A command's flag for each setting that an error can name.
class FlagNames final : public Spelling {
 public:
  static FlagNames OfFilter() { return FlagNames("--type"); }
  // In `sluice load`, --type is that of the synthetic inputs.
  static FlagNames OfLoad() { return FlagNames("--output-type"); }

  [[nodiscard]] std::string Setting(std::string_view field) const override;

  // The text to show for a failure: its cause, and its suggestions as flags.
  [[nodiscard]] std::string Message(const Status& status) const;

 private:
  explicit FlagNames(std::string_view output_type) : output_type_(output_type) {}

  std::string_view output_type_;
};

}  // namespace sluice::cli
