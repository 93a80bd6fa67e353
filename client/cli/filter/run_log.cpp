#include "client/cli/filter/run_log.h"

#include <algorithm>
#include <format>
#include <string>

#include "client/cli/flag_names.h"
#include "client/cli/interrupts.h"

namespace sluice::cli {

RunLog::RunLog(const FilterCommand& command, Console& console)
    : command_(command), console_(console), warnings_(console, command.all_warnings) {}

void RunLog::OpenReports() {
  if (!command_.timings.empty()) timings_.emplace(command_.timings);
  if (!command_.trace.empty()) trace_.emplace(command_.trace);
}

void RunLog::Skip(std::uint64_t Statistics::* count) {
  const std::scoped_lock lock(mutex_);
  ++(statistics_.*count);
  done_ += count == &Statistics::not_images ? 1 + command_.also.size() : 1;
}

void RunLog::Add(const Outcome& outcome) {
  const Status& status = outcome.report.status;
  // An interrupt cancels what is on its way to or from a bucket, which is no failure of those
  // images.
  const bool cancelled =
      Interrupted() && !status.ok() && (IsBucketUrl(outcome.input) || IsBucketUrl(outcome.result));
  if (cancelled && !outcome.tar) return;
  std::string name = outcome.input.empty() ? outcome.result : outcome.input;
  if (!command_.also.empty() && !outcome.input.empty() && !outcome.result.empty())
    name += " -> " + outcome.result.native();
  for (const std::string& warning : outcome.report.warnings) warnings_.Add(name, warning);
  if (!status.ok()) {
    console_.Say(std::format("{}: {}{}", name, outcome.tar ? "no tar was written: " : "",
                             FlagNames::OfFilter().Message(status)));
  }
  const std::scoped_lock lock(mutex_);
  statistics_.Add(outcome);
  if (!outcome.member) ++done_;
  if (outcome.tar && status.ok()) return;
  if (timings_) timings_->Add(outcome);
  if (trace_) trace_->Add(outcome.input.native(), outcome.report);
}

void RunLog::ShowProgress() { console_.ShowProgress(done_, std::max(done_.load(), total_.load())); }

Status RunLog::Finish() {
  const Status timings = timings_ ? timings_->Finish() : Status{};
  const Status trace = trace_ ? trace_->Finish() : Status{};
  return timings.ok() ? trace : timings;
}

}  // namespace sluice::cli
