#include <thread>
#include <utility>
#include <vector>

#include "client/backlog.h"
#include "client/stream.h"
#include "sluice/client.h"

namespace sluice {

// A thread for each place in the pool, which sends on one stream after another.
class Job::Pool {
 public:
  Pool(ClientOptions client, Recipe recipe, const JobOptions& options)
      : client_(std::move(client)),
        recipe_(std::move(recipe)),
        lifetime_(options.stream_lifetime),
        backlog_(options) {}
  ~Pool() { backlog_.Cancel(); }

  // Opens the first stream here, so that a refusal reaches the caller. Others open as work comes.
  void Start(int streams) {
    client::CheckSendable({recipe_.steps, recipe_.options, recipe_.encoding});
    senders_.emplace_back([this, first = OpenStream()]() mutable {
      first->SendUntilRetired(std::nullopt, lifetime_);
      SendOnNewStreams(std::move(first));
    });
    while (std::ssize(senders_) < streams) {
      senders_.emplace_back([this] { SendOnNewStreams(nullptr); });
    }
  }

  client::Backlog& backlog() { return backlog_; }

 private:
  std::unique_ptr<client::Stream> OpenStream() {
    return std::make_unique<client::Stream>(client_, recipe_, backlog_);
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
      stream->SendUntilRetired(std::move(first), lifetime_);
      retired = std::move(stream);
    }
  }

  const ClientOptions client_;
  const Recipe recipe_;
  const std::chrono::milliseconds lifetime_;
  client::Backlog backlog_;
  std::vector<std::jthread> senders_;
};

Job::Job(const ClientOptions& client, Recipe recipe, const JobOptions& options)
    : pool_(std::make_unique<Pool>(client, std::move(recipe), options)) {
  pool_->Start(options.streams);
}

Job::Job(Job&& other) noexcept = default;
Job& Job::operator=(Job&& other) noexcept = default;
Job::~Job() = default;

Buffer Job::Allocate(std::size_t size) {
  const auto memory = std::make_shared_for_overwrite<std::byte[]>(size);
  return {{memory.get(), size}, memory};
}

bool Job::Submit(Input input) {
  client::CheckSendable(input.recipe);
  return pool_->backlog().Submit(std::move(input));
}

void Job::Close() { pool_->backlog().Close(); }
std::optional<Result> Job::Next() { return pool_->backlog().Next(); }
void Job::Cancel() { pool_->backlog().Cancel(); }
Status Job::connection() const { return pool_->backlog().connection(); }

}  // namespace sluice
