#include "client/cli/storage/s3/object_reader.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

namespace sluice::cli {
namespace {

class ObjectReader final : public InputStream {
 public:
  ObjectReader(S3Client& store, std::string url)
      : transfer_(store.Start({.url = std::move(url),
                               .on_data = [this](std::span<const std::byte> bytes) { Add(bytes); },
                               .paced = true,
                               .on_end = [this](S3Reply reply) { End(std::move(reply)); }})) {}

  ~ObjectReader() override {
    transfer_.Cancel();
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return reply_.has_value(); });
  }

  std::span<const std::byte> Next() override {
    if (!current_.empty()) transfer_.Grant(std::exchange(current_, {}).size());
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return reply_ || !parts_.empty(); });
    if (reply_) reply_->Check(FileFault::kUnreadable, "cannot read it");
    if (parts_.empty()) return {};
    current_ = std::move(parts_.front());
    parts_.pop_front();
    return current_;
  }

 private:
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

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::vector<std::byte>> parts_;
  std::optional<S3Reply> reply_;
  std::vector<std::byte> current_;
  const S3Transfer transfer_;
};

}  // namespace

std::unique_ptr<InputStream> OpenObject(S3Client& store, std::string url) {
  return std::make_unique<ObjectReader>(store, std::move(url));
}

}  // namespace sluice::cli
