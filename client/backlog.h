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

// An image that has no result yet. Whoever takes one from the backlog must hand it back.
struct PendingImage {
  Input input;
  std::string server;  // With a list of servers, the last one that it was sent to.
  // How often its stream ended without a result, or its failure was retryable.
  int losses = 0;
  // The losses in which it was alone in flight. Only these count for max_attempts.
  int attempts = 0;
};

// The queues between a job's user and its streams: images to send and results to collect. It keeps
// both within their bounds, and decides whether to resend a lost image. Thread-safe.
//
// An image is in flight from when it is taken until it is handed back. One that keeps being lost is
// a suspect, as it may be what kills the server. A suspect goes ahead of the others, and is in
// flight alone.
class Backlog {
 public:
  Backlog(const JobOptions& options, std::size_t extra_results)
      : options_(options), extra_results_(extra_results) {}

  enum class Admission { kRefused, kQueued, kInFlight };

  // Blocks until the bounds allow another image, and counts it. While suspects are being resent,
  // the backlog keeps the image (kQueued). Otherwise it is in flight, and the caller gives it to a
  // stream or hands it back with Queue. kRefused means that the job is closed or cancelled.
  Admission Admit(PendingImage& image);
  void Queue(PendingImage image);
  // These four are those of Job, which describes them.
  void Close();
  std::optional<Result> Next();
  void Cancel();
  [[nodiscard]] Status connection() const;

  [[nodiscard]] std::stop_token cancellation() const { return cancel_.get_token(); }

  // Blocks until there is an image for which to open a stream. Returns nothing once cancelled.
  std::optional<PendingImage> AwaitWork();
  // Hands that image back because the stream did not open, and makes the caller back off for as
  // long as suits its number of `failures` in a row.
  void OpenFailed(PendingImage image, Clock::time_point began, Status failure, int failures);
  [[nodiscard]] std::chrono::milliseconds PauseBetweenOpens(int failures) const;

  // Counts a new stream, and returns its generation. Each loss begins a new generation, so that
  // images are resent on fresh streams, and not on those that have yet to notice the same fault.
  std::uint64_t StreamOpened();
  // Blocks for a stream's next image. Returns nothing when it is time to half-close.
  std::optional<PendingImage> Take(std::uint64_t generation, Clock::time_point deadline,
                                   const std::stop_token& retire);
  // Hands an image back with its results, or queues it again if the failure of any is retryable.
  // Blocks while the results that await Next fill their bound.
  void Answer(PendingImage image, Result result);
  // Hands an image back that cannot be sent.
  void Refuse(const PendingImage& image, const Status& status);
  // The Result of `input` before any part of it has come.
  [[nodiscard]] Result EmptyResult(const Input& input) const;
  // Hands back the images that a stream lost, to be resent or to fail with `cause`.
  void StreamEnded(std::vector<PendingImage> unanswered, const std::string& cause);

 private:
  // Call these with mutex_ held.
  void SleepUntil(std::unique_lock<std::mutex>& lock, Clock::time_point end);
  [[nodiscard]] bool HasImageToSend() const;
  PendingImage TakeImage();
  void BeginFlight();
  void EndFlight();
  void Requeue(PendingImage image);
  bool ResendOrGiveUp(PendingImage& image, Status& status);
  void Complete(const PendingImage& image, Result result);
  void Fail(const PendingImage& image, const Status& status);

  const JobOptions options_;
  const std::size_t extra_results_;
  std::stop_source cancel_;
  // One submitter waits at a time, so that small images cannot starve a large one.
  std::mutex admission_mutex_;

  mutable std::mutex mutex_;
  std::condition_variable_any can_admit_;
  std::condition_variable_any can_add_result_;
  std::condition_variable_any has_work_;
  std::condition_variable_any has_result_;
  std::deque<PendingImage> unsent_;
  std::deque<PendingImage> suspects_;
  std::deque<Result> results_;
  std::atomic<std::uint64_t> results_added_ = 0;  // Next polls this count without the lock.
  std::size_t images_ = 0;
  std::size_t input_bytes_ = 0;
  std::size_t result_bytes_ = 0;
  bool closed_ = false;

  std::size_t in_flight_ = 0;
  bool others_in_flight_ = false;  // Whether the image that was sent last had company.
  bool isolating_ = false;         // A suspect is in flight.
  Clock::time_point resend_at_;

  int open_streams_ = 0;
  std::uint64_t generation_ = 0;
  std::optional<Clock::time_point> unreachable_since_;
  Status connection_;
};

}  // namespace sluice::client
