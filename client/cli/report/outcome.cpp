#include "client/cli/report/outcome.h"

#include "common/base/names.h"

namespace sluice::cli {
namespace {

std::string FileFaultName(FileFault fault) {
  switch (fault) {
    case FileFault::kUnreadable:
      return "unreadable";
    case FileFault::kUnwritable:
    case FileFault::kDiskFull:
      return "unwritable";
    case FileFault::kNameTaken:
      return "name_taken";
    case FileFault::kStoreLost:
      return "store_lost";
  }
  return "unknown";
}

}  // namespace

void Outcome::FailWithCurrentException() {
  try {
    throw;
  } catch (const FileError& error) {
    report.status = error.status();
    file_fault = error.fault();
  } catch (const std::exception&) {
    report.status = CurrentExceptionStatus();
  }
}

std::string Outcome::StatusName() const {
  if (report.status.ok()) return "ok";
  return file_fault ? FileFaultName(*file_fault) : Name(report.status.reason);
}

std::vector<std::optional<Duration>> Outcome::StageTimes() const {
  std::vector<std::optional<Duration>> times(StageNames().size());
  times.front() = read;
  times.back() = write;
  for (const Span& span : report.spans) {
    const auto index = static_cast<std::size_t>(span.stage);
    if (index == 0 || index >= times.size() - 1) continue;  // A stage that a later release added.
    times[index] = times[index].value_or(Duration{}) + span.duration;
  }
  return times;
}

const std::vector<std::string>& StageNames() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all = Names<Stage>();
    all.insert(all.begin(), "read");
    all.emplace_back("write");
    return all;
  }();
  return names;
}

}  // namespace sluice::cli
