#include "client/backlog.h"

#include <algorithm>
#include <format>
#include <ranges>
#include <utility>

#include "client/backoff.h"
#include "client/member_names.h"
#include "common/base/polling.h"

namespace sluice::client {
namespace {

// Any restart of a server loses an image once, which is not worth sending images one at a time.
constexpr int kLossesBeforeIsolation = 2;
// How long Next polls for a lone image before it sleeps. The result can be back within a
// millisecond, and waking a thread would add a tenth of that.
constexpr std::chrono::milliseconds kBusyWait{1};

std::size_t BytesOf(const Result& result) {
  std::size_t bytes = result.bytes.size();
  for (const Result& extra : result.also) bytes += extra.bytes.size();
  return bytes;
}

}  // namespace

Backlog::Admission Backlog::Admit(PendingImage& image) {
  const std::size_t size = image.input.bytes.size();
  const std::scoped_lock turn(admission_mutex_);
  std::unique_lock lock(mutex_);
  can_admit_.wait(lock, cancellation(), [&] {
    const bool fits = input_bytes_ == 0 || input_bytes_ + size <= options_.max_bytes;
    return closed_ || (fits && images_ < options_.max_images);
  });
  if (closed_ || cancel_.stop_requested()) return Admission::kRefused;
  ++images_;
  input_bytes_ += size;
  if (isolating_ || !suspects_.empty()) {
    unsent_.push_back(std::move(image));
    return Admission::kQueued;
  }
  BeginFlight();
  return Admission::kInFlight;
}

void Backlog::Queue(PendingImage image) {
  std::unique_lock lock(mutex_);
  unsent_.push_back(std::move(image));
  EndFlight();
  lock.unlock();  // First, or the woken thread would block on the mutex at once.
  has_work_.notify_one();
}

void Backlog::Close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  can_admit_.notify_all();
  has_work_.notify_all();
  has_result_.notify_all();
}

std::optional<Result> Backlog::Next() {
  std::unique_lock lock(mutex_);
  const auto finished = [&] { return closed_ && images_ == 0; };
  if (images_ == 1 && results_.empty()) {
    PollUnlocked(lock, kBusyWait,
                 [&, before = results_added_.load()] { return results_added_ != before; });
  }
  has_result_.wait(lock, cancellation(), [&] { return !results_.empty() || finished(); });
  if (results_.empty() || cancel_.stop_requested()) return std::nullopt;
  Result result = std::move(results_.front());
  results_.pop_front();
  --images_;
  result_bytes_ -= BytesOf(result);
  can_admit_.notify_one();
  can_add_result_.notify_all();
  if (finished()) has_result_.notify_all();
  return result;
}

void Backlog::Cancel() { cancel_.request_stop(); }

Status Backlog::connection() const {
  const std::scoped_lock lock(mutex_);
  return connection_;
}

std::optional<PendingImage> Backlog::AwaitWork() {
  std::unique_lock lock(mutex_);
  while (has_work_.wait(lock, cancellation(), [&] { return HasImageToSend(); }) &&
         !cancel_.stop_requested()) {
    if (Clock::now() >= resend_at_) return TakeImage();
    has_work_.notify_one();  // The backoff is for new streams; an open one may take the image.
    SleepUntil(lock, resend_at_);
  }
  return std::nullopt;
}

void Backlog::OpenFailed(PendingImage image, Clock::time_point began, Status failure,
                         int failures) {
  std::unique_lock lock(mutex_);
  Requeue(std::move(image));
  EndFlight();
  if (open_streams_ == 0) {
    if (!unreachable_since_) unreachable_since_ = began;
    if (Clock::now() - *unreachable_since_ >= options_.reconnect_timeout) {
      connection_ = std::move(failure);
      connection_.reason = Reason::kUnavailable;
      for (std::deque<PendingImage>* queue : {&suspects_, &unsent_}) {
        for (const PendingImage& waiting : std::exchange(*queue, {})) Fail(waiting, connection_);
      }
    }
  }
  has_work_.notify_one();
  SleepUntil(lock, Clock::now() + PauseBetweenOpens(failures));
}

std::chrono::milliseconds Backlog::PauseBetweenOpens(int failures) const {
  constexpr std::chrono::milliseconds kLeast{100};
  return Backoff(failures, std::clamp(options_.reconnect_timeout / 10, kLeast, kLongestPause));
}

std::uint64_t Backlog::StreamOpened() {
  const std::scoped_lock lock(mutex_);
  ++open_streams_;
  unreachable_since_.reset();
  connection_ = {};
  return generation_;
}

std::optional<PendingImage> Backlog::Take(std::uint64_t generation, Clock::time_point deadline,
                                          const std::stop_token& retire) {
  std::unique_lock lock(mutex_);
  has_work_.wait_until(lock, retire, deadline, [&] {
    return HasImageToSend() || generation != generation_ ||
           (closed_ && unsent_.empty() && suspects_.empty());
  });
  if (!HasImageToSend()) return std::nullopt;
  if (generation != generation_ || retire.stop_requested() || Clock::now() >= deadline) {
    has_work_.notify_one();  // This thread may have been woken for the image that it leaves.
    return std::nullopt;
  }
  return TakeImage();
}

void Backlog::Answer(PendingImage image, Result result) {
  const std::size_t size = BytesOf(result);
  std::unique_lock lock(mutex_);
  for (std::size_t index = 0; index <= extra_results_; ++index) {
    Status& status = result.at(index).report.status;
    if (!status.retryable()) continue;
    if (ResendOrGiveUp(image, status)) return;
    break;
  }
  can_add_result_.wait(lock, cancellation(), [&] {
    return result_bytes_ == 0 || result_bytes_ + size <= options_.max_bytes;
  });
  Complete(image, std::move(result));
  EndFlight();
  lock.unlock();
  has_result_.notify_one();
}

void Backlog::Refuse(const PendingImage& image, const Status& status) {
  const std::scoped_lock lock(mutex_);
  Fail(image, status);
  EndFlight();
}

Result Backlog::EmptyResult(const Input& input) const {
  Result result{.also = std::vector<Result>(extra_results_)};
  for (std::size_t index = 0; index <= extra_results_; ++index) {
    result.at(index).left_out =
        !input.results.empty() && std::ranges::count(input.results, static_cast<int>(index)) == 0;
  }
  return result;
}

void Backlog::StreamEnded(std::vector<PendingImage> unanswered, const std::string& cause) {
  const std::scoped_lock lock(mutex_);
  --open_streams_;
  for (PendingImage& image : std::views::reverse(unanswered)) {
    Status status{Reason::kUnavailable, cause};
    if (ResendOrGiveUp(image, status)) continue;
    Fail(image, status);
    EndFlight();
  }
}

// Queues a lost image again and returns true, or else adds to `status` why it gives up.
bool Backlog::ResendOrGiveUp(PendingImage& image, Status& status) {
  ++generation_;
  has_work_.notify_all();
  if (options_.max_attempts == 1) return false;
  ++image.losses;
  if (!others_in_flight_ && ++image.attempts == options_.max_attempts) {
    const std::string attempts = std::format(
        " (sent alone {} times{})", image.attempts,
        status.reason == Reason::kOutOfMemory ? "" : "; this image may be what kills the server");
    (status.cause.empty() ? status.message : status.cause) += attempts;
    status = WithMemberNames(std::move(status));
    return false;
  }
  resend_at_ = std::max(resend_at_, Clock::now() + Backoff(image.losses));
  Requeue(std::move(image));
  EndFlight();
  return true;
}

void Backlog::SleepUntil(std::unique_lock<std::mutex>& lock, Clock::time_point end) {
  std::condition_variable_any().wait_until(lock, cancellation(), end, [] { return false; });
}

bool Backlog::HasImageToSend() const {
  return suspects_.empty() ? !isolating_ && !unsent_.empty() : in_flight_ == 0;
}

PendingImage Backlog::TakeImage() {
  isolating_ = !suspects_.empty();
  std::deque<PendingImage>& queue = isolating_ ? suspects_ : unsent_;
  PendingImage image = std::move(queue.front());
  queue.pop_front();
  BeginFlight();
  return image;
}

void Backlog::BeginFlight() { others_in_flight_ = ++in_flight_ > 1; }

void Backlog::EndFlight() {
  if (--in_flight_ > 0) return;
  if (std::exchange(isolating_, false) || !suspects_.empty()) has_work_.notify_all();
}

void Backlog::Requeue(PendingImage image) {
  (image.losses < kLossesBeforeIsolation ? unsent_ : suspects_).push_front(std::move(image));
}

void Backlog::Complete(const PendingImage& image, Result result) {
  result.report.id = image.input.id;
  for (Result& extra : result.also) extra.report.id = image.input.id;
  input_bytes_ -= image.input.bytes.size();
  result_bytes_ += BytesOf(result);
  results_.push_back(std::move(result));
  ++results_added_;
  // While the number of images is at its bound, only Next can let a submitter in.
  if (images_ < options_.max_images) can_admit_.notify_one();
}

void Backlog::Fail(const PendingImage& image, const Status& status) {
  Result result = EmptyResult(image.input);
  for (std::size_t index = 0; index <= extra_results_; ++index) {
    if (Result& part = result.at(index); !part.left_out) part.report.status = status;
  }
  Complete(image, std::move(result));
  has_result_.notify_one();
}

}  // namespace sluice::client
