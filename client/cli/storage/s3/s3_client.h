#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

#include "client/cli/storage/s3/s3_request.h"
#include "client/cli/storage/s3/store_options.h"
#include "sluice/report.h"

struct aws_s3_meta_request;

namespace sluice::cli {

// A request that has been started. It goes on without this. Thread-safe.
class S3Transfer {
 public:
  // Takes one reference.
  explicit S3Transfer(aws_s3_meta_request* request);

  void Cancel() const;
  void Grant(std::size_t bytes) const;

 private:
  std::shared_ptr<aws_s3_meta_request> request_;
};

// Makes requests of S3 or an equivalent store. It starts nothing until it is used, and cancels all
// when the user interrupts or the store is lost. Thread-safe.
class S3Client {
 public:
  explicit S3Client(const StoreOptions& options);
  ~S3Client();

  // Finds the region of the URL's bucket. Throws kBadOption for wrong settings or no such bucket,
  // and kUnavailable where the store does not answer.
  void Open(std::string_view url);

  // The pause before a request that was shed is made again, after so many `repeats`. Nothing once
  // it is to be given up. Start sees to this, except for a paced request.
  [[nodiscard]] std::optional<Clock::duration> PauseAfter(int repeats) const;

  // The bucket must be open. Unless this throws, `on_end` is called once.
  S3Transfer Start(S3Request request);
  // Waits for the reply. It sets `on_end` itself.
  S3Reply Call(S3Request request);
  // The same, but it waits at most so long, and then leaves the request to itself. That must have
  // no functions.
  std::optional<S3Reply> Try(S3Request request, Clock::duration patience);

 private:
  struct Bucket;
  struct Exchange;

  // Takes the exchange, unless it throws.
  S3Transfer Launch(std::unique_ptr<Exchange>& exchange);
  void SetRegion(std::string_view bucket, const std::string& region);
  void End(Exchange* exchange);
  void Deliver(std::unique_ptr<Exchange> exchange);
  void Watch(const std::stop_token& stop);
  void CancelAll();

  const StoreOptions options_;
  std::mutex opening_;
  std::mutex mutex_;
  std::condition_variable ended_;
  std::map<std::string, std::shared_ptr<const Bucket>, std::less<>> buckets_;
  std::map<Exchange*, S3Transfer> running_;
  std::multimap<Clock::time_point, std::unique_ptr<Exchange>>
      paused_;                  // Until they are made again.
  std::size_t unfinished_ = 0;  // All these, and those that are in their `on_end`.
  std::string lost_;            // Why no more are made, once the store is lost.
  std::atomic<Clock::time_point> last_answer_;
  std::jthread watcher_;
};

}  // namespace sluice::cli
