#include "client/cli/storage/s3/object_reader.h"

#include <condition_variable>
#include <deque>
#include <format>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

namespace sluice::cli {
namespace {

class ObjectReader final : public InputStream {
 public:
  ObjectReader(S3Client& store, std::string url)
      : store_(store), url_(std::move(url)), transfer_(Start()) {}

  ~ObjectReader() override {
    transfer_.Cancel();
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return reply_.has_value(); });
  }

  std::span<const std::byte> Next() override {
    if (!current_.empty()) transfer_.Grant(std::exchange(current_, {}).size());
    std::unique_lock lock(mutex_);
    for (int repeats = 0;; ++repeats) {
      changed_.wait(lock, [this] { return reply_ || !parts_.empty(); });
      if (!parts_.empty() || !reply_) break;
      const std::optional<Clock::duration> pause = store_.PauseAfter(repeats);
      if (!reply_->shed() || !pause) {
        reply_->Check(FileFault::kUnreadable, "cannot read it");
        break;
      }
      if (tag_.empty() && given_ > 0) tag_ = reply_->headers["etag"];
      std::this_thread::sleep_for(*pause);
      transfer_ = Start();  // Its functions wait for the lock.
      reply_.reset();
    }
    if (parts_.empty()) return {};
    current_ = std::move(parts_.front());
    parts_.pop_front();
    given_ += current_.size();
    return current_;
  }

 private:
  // Asks for what has not been given yet, of the same version of the object.
  S3Transfer Start() {
    S3Request request{.url = url_,
                      .on_data = [this](std::span<const std::byte> bytes) { Add(bytes); },
                      .paced = true,
                      .on_end = [this](S3Reply reply) { End(std::move(reply)); }};
    if (given_ > 0)
      request.headers = {{"Range", std::format("bytes={}-", given_)}, {"If-Match", tag_}};
    return store_.Start(std::move(request));
  }

  void Add(std::span<const std::byte> bytes) {
    if (bytes.empty()) return;
    std::vector part(bytes.begin(), bytes.end());
    const std::scoped_lock lock(mutex_);
    parts_.push_back(std::move(part));
    changed_.notify_all();
  }

  void End(S3Reply reply) {
    const std::scoped_lock lock(mutex_);
    reply_ = std::move(reply);
    changed_.notify_all();
  }

  S3Client& store_;
  const std::string url_;
  std::uint64_t given_ = 0;
  std::string tag_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::vector<std::byte>> parts_;
  std::optional<S3Reply> reply_;
  std::vector<std::byte> current_;
  S3Transfer transfer_;
};

}  // namespace

std::unique_ptr<InputStream> OpenObject(S3Client& store, std::string url) {
  return std::make_unique<ObjectReader>(store, std::move(url));
}

}  // namespace sluice::cli
