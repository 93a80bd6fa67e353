#include "client/cli/filter/warning_log.h"

#include <format>
#include <vector>

#include "common/base/text.h"
#include "common/filters/habits.h"

namespace sluice::cli {
namespace {

constexpr std::uint64_t kShownOfAKind = 10;
constexpr std::size_t kMostDetails = 32;

}  // namespace

void WarningLog::Add(const std::filesystem::path& file, std::string_view warning) {
  const std::scoped_lock lock(mutex_);
  if (warning.starts_with(kHabitWarningStart)) {
    if (habits_.size() < kShownOfAKind && habits_.emplace(warning).second) {
      console_.Say(std::format("warning: {}", warning));
    }
  } else if (counts_.Add(warning) <= kShownOfAKind || show_all_) {
    console_.Say(std::format("{}: warning: {}", file.native(), warning));
  }
}

void WarningLog::Add(const std::filesystem::path& file, const Omission& omission) {
  const std::scoped_lock lock(mutex_);
  auto& counts = omitted_.try_emplace(omission.what, omission.advice, file).first->second.by_detail;
  ++counts[counts.size() < kMostDetails || counts.contains(omission.detail) ? omission.detail
                                                                            : "others"];
  if (show_all_) {
    console_.Say(std::format("{}: warning: {}: {}", file.native(), omission.what, omission.detail));
  }
}

void WarningLog::PrintCounts() {
  const std::scoped_lock lock(mutex_);
  bool some_unnamed = false;
  for (const auto& [kind, count] : counts_.by_kind()) {
    if (count > 1) console_.Say(std::format("warning: {} times: {}", count, kind));
    some_unnamed |= count > kShownOfAKind;
  }
  for (const auto& [what, omitted] : omitted_) {
    std::vector<std::string> counts;
    for (const auto& [detail, count] : omitted.by_detail) {
      counts.push_back(std::format("{} {}", count, detail));
      some_unnamed |= count > 1 || counts.size() > 1;
    }
    console_.Say(std::format("warning: {} ({}), such as {}; {}", what, Join(counts),
                             omitted.first.native(), omitted.advice));
  }
  if (some_unnamed && !show_all_) console_.Say("--all-warnings names every file");
}

}  // namespace sluice::cli
