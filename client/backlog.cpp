#include "client/backlog.h"

#include <format>
#include <ranges>
#include <thread>
#include <utility>

namespace sluice::client {
namespace {

constexpr std::chrono::milliseconds kPauseBetweenOpens{100};
// A lone image can be back within a millisecond, and waking from sleep would add a tenth of that.
constexpr std::chrono::milliseconds kPolling{1};

}  // namespace

bool Backlog::Admit(std::size_t size) {
  const std::scoped_lock turn(turnstile_);
  std::unique_lock lock(mutex_);
  room_for_input_.wait(lock, cancellation(), [&] {
    const bool fits = input_bytes_ == 0 || input_bytes_ + size <= options_.max_bytes;
    return closed_ || (fits && images_ < options_.max_images);
  });
  if (closed_ || cancel_.stop_requested()) return false;
  ++images_;
  input_bytes_ += size;
  return true;
}

void Backlog::Queue(Pending image) {
  std::unique_lock lock(mutex_);
  unsent_.push_back(std::move(image));
  lock.unlock();  // Or the thread that wakes would at once sleep again, on the mutex.
  has_work_.notify_one();
}

void Backlog::Close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  room_for_input_.notify_all();
  has_work_.notify_all();
  has_result_.notify_all();
}

std::optional<Result> Backlog::Next() {
  std::unique_lock lock(mutex_);
  const auto finished = [&] { return closed_ && images_ == 0; };
  if (images_ == 1 && results_.empty()) Poll(lock);
  has_result_.wait(lock, cancellation(), [&] { return !results_.empty() || finished(); });
  if (results_.empty() || cancel_.stop_requested()) return std::nullopt;
  Result result = std::move(results_.front());
  results_.pop_front();
  --images_;
  result_bytes_ -= result.bytes.size();
  room_for_input_.notify_one();
  room_for_result_.notify_all();
  if (finished()) has_result_.notify_all();
  return result;
}

void Backlog::Poll(std::unique_lock<std::mutex>& lock) {
  const std::uint64_t before = outcomes_;
  lock.unlock();
  for (const auto end = Clock::now() + kPolling; outcomes_ == before && Clock::now() < end;) {
    std::this_thread::yield();
  }
  while (!lock.try_lock()) std::this_thread::yield();
}

void Backlog::Cancel() { cancel_.request_stop(); }

Status Backlog::connection() const {
  const std::scoped_lock lock(mutex_);
  return connection_;
}

std::optional<Pending> Backlog::AwaitWork() {
  std::unique_lock lock(mutex_);
  has_work_.wait(lock, cancellation(), [&] { return !unsent_.empty(); });
  if (cancel_.stop_requested()) return std::nullopt;
  return PopUnsent();
}

void Backlog::OpenFailed(Pending image, Clock::time_point began, const std::string& cause) {
  std::unique_lock lock(mutex_);
  unsent_.push_front(std::move(image));
  if (open_streams_ == 0) {
    if (!unreachable_since_) unreachable_since_ = began;
    if (Clock::now() - *unreachable_since_ >= options_.reconnect_timeout) {
      connection_ = {Reason::kUnavailable, cause};
      while (!unsent_.empty()) Fail(PopUnsent(), connection_);
    }
  }
  has_work_.notify_one();
  std::condition_variable_any().wait_for(lock, cancellation(), kPauseBetweenOpens,
                                         [] { return false; });
}

std::uint64_t Backlog::StreamOpened() {
  const std::scoped_lock lock(mutex_);
  ++open_streams_;
  unreachable_since_.reset();
  connection_ = {};
  return generation_;
}

std::optional<Pending> Backlog::Take(std::uint64_t generation, Clock::time_point deadline,
                                     const std::stop_token& retire) {
  std::unique_lock lock(mutex_);
  has_work_.wait_until(lock, retire, deadline,
                       [&] { return !unsent_.empty() || closed_ || generation != generation_; });
  if (unsent_.empty()) return std::nullopt;
  if (generation != generation_ || retire.stop_requested() || Clock::now() >= deadline) {
    has_work_.notify_one();  // This thread may have been woken for the image that it leaves.
    return std::nullopt;
  }
  return PopUnsent();
}

void Backlog::Answer(const Pending& image, Result result) {
  const std::size_t size = result.bytes.size();
  std::unique_lock lock(mutex_);
  room_for_result_.wait(lock, cancellation(), [&] {
    return result_bytes_ == 0 || result_bytes_ + size <= options_.max_bytes;
  });
  Settle(image, std::move(result));
  lock.unlock();
  has_result_.notify_one();
}

void Backlog::StreamEnded(std::vector<Pending> unanswered, const std::string& cause) {
  const std::scoped_lock lock(mutex_);
  --open_streams_;
  if (unanswered.empty()) return;
  ++generation_;
  for (Pending& image : std::views::reverse(unanswered)) {
    if (++image.attempts < options_.max_attempts) {
      unsent_.push_front(std::move(image));
    } else {
      Fail(image, {Reason::kUnavailable, std::format("{} (attempts: {})", cause, image.attempts)});
    }
  }
  has_work_.notify_all();
}

Pending Backlog::PopUnsent() {
  Pending image = std::move(unsent_.front());
  unsent_.pop_front();
  return image;
}

void Backlog::Settle(const Pending& image, Result result) {
  result.report.id = image.input.id;
  input_bytes_ -= image.input.bytes.size();
  result_bytes_ += result.bytes.size();
  results_.push_back(std::move(result));
  ++outcomes_;
  // With the images at their bound, only Next makes room.
  if (images_ < options_.max_images) room_for_input_.notify_one();
}

void Backlog::Fail(const Pending& image, Status status) {
  Settle(image, {.report = {.status = std::move(status)}});
  has_result_.notify_one();
}

}  // namespace sluice::client
