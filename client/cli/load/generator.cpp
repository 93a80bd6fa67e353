#include "client/cli/load/generator.h"

#include <sys/prctl.h>

#include <algorithm>
#include <format>
#include <random>
#include <utility>

#include "client/cli/flag_names.h"
#include "client/cli/interrupts.h"
#include "client/cli/server_link.h"
#include "common/base/names.h"

namespace sluice::cli {
namespace {

Duration FromSeconds(double seconds) {
  return std::chrono::round<Duration>(Histogram::Seconds(seconds));
}

}  // namespace

LoadGenerator::LoadGenerator(Job& job, std::span<const TestImage> images, const Schedule& schedule,
                             Verifier* verifier, TraceFile* trace)
    : job_(job),
      images_(images),
      schedule_(schedule),
      timeout_(FromSeconds(schedule.timeout)),
      verifier_(verifier),
      trace_(trace) {
  // A result is timed when a thread takes it, so one must be free while others record or verify.
  const int receivers = verifier != nullptr ? UsefulThreads() : 2;
  while (std::ssize(receivers_) < receivers) receivers_.emplace_back([this] { ReceiveResults(); });
}

LoadGenerator::~LoadGenerator() { job_.Cancel(); }

Figures LoadGenerator::Run(const Level& level) {
  std::unique_lock lock(mutex_);
  const Clock::time_point begin = Clock::now();
  figures_ = {.level = level};
  start_ = begin + FromSeconds(schedule_.warmup);
  admitted_ = 0;
  sending_ = true;
  std::vector<std::uint64_t> first;
  while (std::ssize(first) < level.concurrency && Admit(begin)) first.push_back(Enter(begin));
  lock.unlock();

  for (const std::uint64_t id : first) Send(id);
  std::jthread sender;
  if (level.rate > 0) sender = std::jthread([&] { SendAtRate(level.rate, begin); });
  AwaitLastResult();
  if (sender.joinable()) sender.join();
  if (!ending().ok()) receivers_.clear();

  lock.lock();
  for (const auto& [id, due] : std::exchange(due_by_id_, {})) GiveUp("unanswered", due);
  if (!ending_.ok()) figures_.elapsed = std::max(figures_.elapsed, ended_at_ - start_);
  return std::move(figures_);
}

Status LoadGenerator::ending() {
  const std::scoped_lock lock(mutex_);
  return ending_;
}

// The open loop. Images are due at Poisson times that never depend on the server, which avoids
// coordinated omission: while the job is full, the delay counts as latency.
void LoadGenerator::SendAtRate(double rate, Clock::time_point begin) {
  prctl(PR_SET_TIMERSLACK, 1);  // The default timer slack would send each image 50 us late.
  std::mt19937_64 random(schedule_.seed);
  std::exponential_distribution<double> gap(rate);
  for (Clock::time_point due = begin;;) {
    due += FromSeconds(gap(random));
    std::unique_lock lock(mutex_);
    if (!Admit(due)) {
      if (schedule_.duration && (!schedule_.count || admitted_ < *schedule_.count) &&
          ending_.ok()) {
        figures_.elapsed = std::max(figures_.elapsed, FromSeconds(*schedule_.duration));
      }
      break;
    }
    if (due > Clock::now()) changed_.wait_until(lock, due, [&] { return !ending_.ok(); });
    if (!ending_.ok() && due > ended_at_) break;
    if (!ending_.ok() || Clock::now() - due > timeout_) {
      GiveUp("unsent", due);
      continue;
    }
    const std::uint64_t id = Enter(due);
    lock.unlock();
    if (Send(id)) continue;
    lock.lock();
    due_by_id_.erase(id);
    GiveUp("unsent", due);
  }
  changed_.notify_all();
}

void LoadGenerator::AwaitLastResult() {
  std::unique_lock lock(mutex_);
  const auto over = [&] { return !ending_.ok() || (!sending_ && unrecorded_ == 0); };
  while (!changed_.wait_for(lock, kInterruptPeriod, over)) {
    if (Interrupted()) {
      End({Reason::kUnavailable, "interrupted"});
    } else if (!due_by_id_.empty() && Clock::now() - silent_since_ > timeout_) {
      End({Reason::kUnavailable,
           std::format("stopped, as no result came for {:g} s (--timeout)", schedule_.timeout)});
    }
  }
}

void LoadGenerator::ReceiveResults() {
  while (std::optional<Result> result = job_.Next()) {
    const Clock::time_point now = Clock::now();
    const Report& report = result->report;
    const bool lost = report.status.reason == Reason::kUnavailable && !job_.connection().ok();

    std::unique_lock lock(mutex_);
    const Clock::time_point due = due_by_id_.extract(report.id).mapped();
    silent_since_ = now;
    if (lost) End({Reason::kUnavailable, "stopped, as the server is gone"});
    std::optional<std::uint64_t> next;
    if (figures_.level.concurrency > 0 && ending_.ok() && Admit(now)) next = Enter(now);
    lock.unlock();

    if (next) Send(*next);
    if (verifier_ != nullptr && report.status.ok()) {
      verifier_->Note(report.id % images_.size(), *result);
    }

    lock.lock();
    Record(*result, due, now);
    if (--unrecorded_ == 0 && !sending_) changed_.notify_all();
  }
}

bool LoadGenerator::Send(std::uint64_t id) {
  Input input = images_[id % images_.size()].input;  // Shares the bytes.
  input.id = id;
  return job_.Submit(std::move(input));
}

// Whether the level still sends an image that is due at this time. If so, it counts the image.
bool LoadGenerator::Admit(Clock::time_point due) {
  if (due < start_) return true;
  if ((schedule_.count && admitted_ >= *schedule_.count) ||
      (schedule_.duration && due - start_ >= FromSeconds(*schedule_.duration))) {
    sending_ = false;
    return false;
  }
  ++admitted_;
  return true;
}

std::uint64_t LoadGenerator::Enter(Clock::time_point due) {
  if (unrecorded_++ == 0) silent_since_ = Clock::now();
  due_by_id_.emplace(next_id_, due);
  return next_id_++;
}

void LoadGenerator::Record(Result& result, Clock::time_point due, Clock::time_point now) {
  const TestImage& image = images_[result.report.id % images_.size()];
  const Status& status = result.report.status;
  if (!status.ok()) {
    figures_.AddErrors(Name(status.reason),
                       image.name + ": " + FlagNames::OfLoad().Message(status));
  }
  // A refused image has no latency, as a quick refusal would flatter the figures.
  if (due >= start_ && (status.ok() || status.reason == Reason::kUnavailable)) {
    figures_.latency.Add(now - due);
    if (status.ok()) ++figures_.images;
  }
  if (now < start_) return;
  figures_.elapsed = std::max(figures_.elapsed, now - start_);
  if (trace_ != nullptr) trace_->Add(image.name, result.report);
  if (!status.ok()) return;
  figures_.input_bytes += image.input.bytes.size();
  figures_.output_bytes += result.bytes.size();
  figures_.results.Add(
      {.report = std::move(result.report), .shared = result.shared, .server = result.server});
}

void LoadGenerator::GiveUp(const char* status, Clock::time_point due) {
  figures_.AddErrors(status, ending_.ok() ? "the backlog grew past --timeout" : "the run stopped");
  if (due >= start_) figures_.latency.Add((ending_.ok() ? Clock::now() : ended_at_) - due);
}

void LoadGenerator::End(Status cause) {
  if (!ending_.ok()) return;
  ending_ = std::move(cause);
  ended_at_ = Clock::now();
  job_.Cancel();
  changed_.notify_all();
}

}  // namespace sluice::cli
