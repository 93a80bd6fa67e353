#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "sluice/client.h"

namespace sluice::client {

// An image without an outcome. Whoever takes one from the backlog must hand it back.
struct PendingImage {
  Input input;
  std::string server;  // Of a list, the last that it was sent to.
  int losses = 0;
  int attempts = 0;  // The losses that count against it.
};

// What lies between a job's user and its streams: images to send, outcomes to collect, the bounds
// on both, and the decision to resend or give up. Thread-safe.
//
// An image is in flight from when it is taken until it is handed back. One that keeps being lost is
// a suspect: it goes ahead of the others, and is in flight alone.
class Backlog {
 public:
  explicit Backlog(const JobOptions& options) : options_(options) {}

  enum class Admission { kRefused, kQueued, kInFlight };

  // For the user, as Job describes them.
  // Counts an image against the bounds, and takes it if it must wait for suspects. Otherwise the
  // caller gives it to a stream, or hands it back with Queue.
  Admission Admit(PendingImage& image);
  void Queue(PendingImage image);
  void Close();
  std::optional<Result> Next();
  void Cancel();
  [[nodiscard]] Status connection() const;

  [[nodiscard]] std::stop_token cancellation() const { return cancel_.get_token(); }

  // The image for which to open a stream. Blocks, and returns nothing once cancelled.
  std::optional<PendingImage> AwaitWork();
  // Hands that image back, and pauses the caller after the last of so many `failures` in a row.
  void OpenFailed(PendingImage image, Clock::time_point began, Status failure, int failures);
  [[nodiscard]] std::chrono::milliseconds PauseBetweenOpens(int failures) const;

  // Returns the stream's generation. A loss begins a new one, so that images are resent on fresh
  // streams, not on those that have yet to notice the same loss.
  std::uint64_t StreamOpened();
  // Blocks for a stream's next image. Returns nothing when it is time to half-close.
  std::optional<PendingImage> Take(std::uint64_t generation, Clock::time_point deadline,
                                   const std::stop_token& retire);
  // Blocks while the outcomes that await Next fill their bound. Resends a retryable failure.
  void Answer(PendingImage image, Result result);
  void StreamEnded(std::vector<PendingImage> unanswered, const std::string& cause);

 private:
  // These need the lock.
  void SleepUntil(std::unique_lock<std::mutex>& lock, Clock::time_point end);
  [[nodiscard]] bool HasImageToSend() const;
  PendingImage TakeImage();
  void BeginFlight();
  void EndFlight();
  void Requeue(PendingImage image);
  bool ResendOrGiveUp(PendingImage& image, Status& status);
  void Complete(const PendingImage& image, Result result);
  void Fail(const PendingImage& image, Status status);

  const JobOptions options_;
  std::stop_source cancel_;
  std::mutex
      admission_mutex_;  // One submitter waits at a time, so small images cannot starve a large.

  mutable std::mutex mutex_;
  std::condition_variable_any can_admit_;
  std::condition_variable_any can_add_result_;
  std::condition_variable_any has_work_;
  std::condition_variable_any has_result_;
  std::deque<PendingImage> unsent_;
  std::deque<PendingImage> suspects_;
  std::deque<Result> results_;
  std::atomic<std::uint64_t> results_added_ = 0;  // Ever added to them.
  std::size_t images_ = 0;
  std::size_t input_bytes_ = 0;
  std::size_t result_bytes_ = 0;
  bool closed_ = false;

  std::size_t in_flight_ = 0;
  bool others_in_flight_ = false;  // The last image to leave found others in flight.
  bool isolating_ = false;         // A suspect is in flight.
  Clock::time_point resend_at_;

  int open_streams_ = 0;
  std::uint64_t generation_ = 0;
  std::optional<Clock::time_point> unreachable_since_;
  Status connection_;
};

}  // namespace sluice::client
