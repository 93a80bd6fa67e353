#include "tests/fuzz/targets.h"

#include <algorithm>
#include <format>
#include <stdexcept>

#include "common/base/text.h"

namespace sluice::fuzz {

void Require(bool holds, std::string_view detail, std::source_location where) {
  if (holds) return;
  throw std::logic_error(
      std::format("{}:{}: does not hold. {}", where.file_name(), where.line(), Printable(detail)));
}

bool Accepts(std::initializer_list<Reason> reasons, const std::function<void()>& action) {
  try {
    action();
    return true;
  } catch (const Error& error) {
    const std::string_view message = error.what();
    Require(std::ranges::count(reasons, error.reason()) > 0, message);
    Require(!message.empty() && !message.ends_with(": ") && message.size() < 1500, message);
    Require(Printable(message) == message, message);
    return false;
  }
}

}  // namespace sluice::fuzz
