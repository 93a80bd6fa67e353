#include "client/cli/load/figures.h"

#include <format>

namespace sluice::cli {

void Figures::AddErrors(const std::string& status, std::string_view message, std::uint64_t count) {
  Errors& same = errors[status];
  if (same.count == 0) same.first_message = message;
  same.count += count;
}

std::uint64_t Figures::ErrorCount() const {
  std::uint64_t total = 0;
  for (const auto& [status, same] : errors) total += same.count;
  return total;
}

double Figures::PerSecond(std::uint64_t amount) const {
  return elapsed > Duration{} ? amount / Histogram::Seconds(elapsed).count() : 0;
}

std::string Figures::Label() const {
  return level.rate > 0 ? std::format("rate {:g}/s", level.rate)
                        : std::format("concurrency {}", level.concurrency);
}

}  // namespace sluice::cli
