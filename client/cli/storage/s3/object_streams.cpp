#include "client/cli/storage/s3/object_streams.h"

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <optional>
#include <tuple>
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

class ObjectWriter final : public OutputStream {
 public:
  ObjectWriter(S3Client& store, S3Request put, Sink::Done done)
      : url_(put.url), done_(std::move(done)), transfer_(Start(store, std::move(put))) {}

  // Waiting lets the client tell the store to drop the parts.
  ~ObjectWriter() override {
    transfer_.Cancel();
    reply_.wait();
  }

  void Write(std::span<const std::byte> bytes) override {
    if (!transfer_.Write(bytes, /*last=*/false)) CheckUpload(reply_.get(), url_);
  }

  void Commit(Outcome& outcome) override {
    std::ignore = transfer_.Write({}, /*last=*/true);
    CheckUpload(reply_.get(), url_);
    done_(outcome);
  }

 private:
  S3Transfer Start(S3Client& store, S3Request put) {
    const auto reply = std::make_shared<std::promise<S3Reply>>();
    reply_ = reply->get_future();
    put.on_end = [reply](S3Reply ended) { reply->set_value(std::move(ended)); };
    return store.Start(std::move(put));
  }

  const std::string url_;
  const Sink::Done done_;
  std::shared_future<S3Reply> reply_;
  const S3Transfer transfer_;
};

}  // namespace

std::unique_ptr<InputStream> OpenObject(S3Client& store, std::string url) {
  return std::make_unique<ObjectReader>(store, std::move(url));
}

std::unique_ptr<OutputStream> CreateObject(S3Client& store, S3Request put, Sink::Done done) {
  return std::make_unique<ObjectWriter>(store, std::move(put), std::move(done));
}

void CheckUpload(S3Reply reply, const std::string& url) {
  reply.lost |= reply.status == 403;
  reply.Check(FileFault::kUnwritable, "cannot write " + url);
}

}  // namespace sluice::cli
