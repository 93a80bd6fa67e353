#include <algorithm>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "client/backlog.h"
#include "client/sharing.h"
#include "client/stream.h"
#include "sluice/client.h"

namespace sluice {

// A thread for each place in the pool, which sends on one stream after another.
class Job::Pool {
 public:
  Pool(ClientOptions client, Recipe recipe, const JobOptions& options)
      : client_(std::move(client)),
        recipe_(std::move(recipe)),
        streams_(options.streams),
        lifetime_(options.stream_lifetime),
        sharing_(client_, recipe_, options.shared_bytes),
        backlog_(options) {}
  ~Pool() { backlog_.Cancel(); }

  // Opens the first stream here, so that a refusal reaches the caller. Others open as work comes.
  void Start() {
    client::CheckSendable({recipe_.steps, recipe_.options, recipe_.encoding});
    senders_.emplace_back([this, first = OpenStream()]() mutable {
      SendOn(*first, std::nullopt);
      SendOnNewStreams(std::move(first));
    });
    while (senders_.size() < streams_) {
      senders_.emplace_back([this] { SendOnNewStreams(nullptr); });
    }
  }

  bool Submit(Input input) {
    if (!backlog_.Admit(input.bytes.size())) return false;
    client::Pending image{.input = std::move(input)};
    if (!SendAtOnce(image)) backlog_.Queue(std::move(image));
    return true;
  }

  client::Backlog& backlog() { return backlog_; }
  client::Sharing& sharing() { return sharing_; }

 private:
  static constexpr std::size_t kMostSentAtOnce = 64;  // So many headers cannot block a write.

  // Spares an image the wait for a sender to wake. It also keeps the streams even, as headers alone
  // never fill a window. An image that is queued instead opens a stream that is still lacking.
  bool SendAtOnce(client::Pending& image) {
    const std::unique_lock lock(sending_mutex_, std::try_to_lock);
    if (!lock || sending_.empty()) return false;
    client::Stream* stream = std::ranges::min(sending_, {}, &client::Stream::unanswered);
    const std::size_t most = sending_.size() == streams_ ? kMostSentAtOnce : 1;
    return stream->unanswered() < most && stream->TrySend(image);
  }

  void SendOn(client::Stream& stream, std::optional<client::Pending> first) {
    std::unique_lock lock(sending_mutex_);
    sending_.push_back(&stream);
    lock.unlock();
    stream.SendUntilRetired(std::move(first), lifetime_);
    lock.lock();
    std::erase(sending_, &stream);
  }

  std::unique_ptr<client::Stream> OpenStream() {
    return std::make_unique<client::Stream>(client_, recipe_, backlog_, sharing_);
  }

  // `retired` goes on collecting its results while the next stream sends.
  void SendOnNewStreams(std::unique_ptr<client::Stream> retired) {
    // Each stream begins with an image, so that even one that ends at once spends an attempt.
    while (std::optional<client::Pending> first = backlog_.AwaitWork()) {
      const Clock::time_point began = Clock::now();
      std::unique_ptr<client::Stream> stream;
      try {
        stream = OpenStream();
      } catch (const std::exception& error) {
        backlog_.OpenFailed(std::move(*first), began, error.what());
        continue;
      }
      SendOn(*stream, std::move(first));
      retired = std::move(stream);
    }
  }

  const ClientOptions client_;
  const Recipe recipe_;
  const std::size_t streams_;
  const std::chrono::milliseconds lifetime_;
  client::Sharing sharing_;
  client::Backlog backlog_;
  std::mutex sending_mutex_;
  std::vector<client::Stream*> sending_;
  std::vector<std::jthread> senders_;
};

Job::Job(const ClientOptions& client, Recipe recipe, const JobOptions& options)
    : pool_(std::make_unique<Pool>(client, std::move(recipe), options)) {
  pool_->Start();
}

Job::Job(Job&& other) noexcept = default;
Job& Job::operator=(Job&& other) noexcept = default;
Job::~Job() = default;

Buffer Job::Allocate(std::size_t size) { return pool_->sharing().Allocate(size); }

bool Job::Submit(Input input) {
  client::CheckSendable(input.recipe);
  return pool_->Submit(std::move(input));
}

void Job::Close() { pool_->backlog().Close(); }
std::optional<Result> Job::Next() { return pool_->backlog().Next(); }
void Job::Cancel() { pool_->backlog().Cancel(); }
Status Job::connection() const { return pool_->backlog().connection(); }

}  // namespace sluice
