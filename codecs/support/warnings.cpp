#include "codecs/support/warnings.h"

#include <algorithm>
#include <format>

namespace sluice::codecs {

void WarnOnce(Warnings& warnings, const std::string& warning) {
  constexpr std::size_t kMaxWarnings = 50;
  if (warnings.size() < kMaxWarnings && std::ranges::count(warnings, warning) == 0) {
    warnings.push_back(warning);
  }
}

std::string NotWritten(std::string_view what, const FormatInfo& format) {
  return std::format("the {} was dropped: it is not written to {}", what, format.title);
}

}  // namespace sluice::codecs
