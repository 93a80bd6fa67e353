#include <algorithm>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "client/backlog.h"
#include "client/shared_memory/shared_memory.h"
#include "client/stream.h"
#include "common/base/arithmetic.h"
#include "common/base/extra_results.h"
#include "sluice/client.h"

namespace sluice {

// A job's streams. Each slot has a thread, which opens a stream, sends on it until it is retired,
// and then opens the next.
class Job::Pool {
 public:
  Pool(client::Connector connector, Recipe recipe, const JobOptions& options)
      : connector_(std::move(connector)),
        recipe_(std::move(recipe)),
        options_(options),
        streams_(RoundUp<std::size_t>(options.streams, connector_.addresses().Count())),
        shared_memory_(connector_.options(), recipe_, options.shared_bytes),
        backlog_(options, recipe_.also.size()) {}
  ~Pool() { backlog_.Cancel(); }

  // Opens the first stream here, so that a refusal reaches the caller. Others open as work comes.
  void Start() {
    client::CheckSendable(recipe_);
    senders_.emplace_back([this, first = OpenFirst()]() mutable {
      SendOn(first, std::nullopt);
      SendOnNewStreams(0, std::move(first.stream));
    });
    for (std::size_t slot = 1; slot < streams_; ++slot) {
      senders_.emplace_back([this, slot] { SendOnNewStreams(slot, nullptr); });
    }
  }

  bool Submit(Input input) {
    using enum client::Backlog::Admission;
    CheckWantedResults(input.results, recipe_.also.size());
    client::PendingImage image{.input = std::move(input)};
    const auto admission = backlog_.Admit(image);
    if (admission == kInFlight && !TrySendInline(image)) backlog_.Queue(std::move(image));
    return admission != kRefused;
  }

  [[nodiscard]] int streams() const { return static_cast<int>(streams_); }
  client::Backlog& backlog() { return backlog_; }
  client::SharedMemory& shared_memory() { return shared_memory_; }

 private:
  // Submit's thread leaves no more than this many images unanswered on a stream, as so few headers
  // cannot block its write.
  static constexpr std::size_t kMaxSentInline = 64;
  // The lifetime of a stream that is not on its slot's preferred server. It is short, so that a
  // server that comes back soon gets work again.
  static constexpr std::chrono::milliseconds kFailoverLifetime{2000};

  struct Opened {
    std::unique_ptr<client::Stream> stream;
    std::chrono::milliseconds lifetime;
  };

  // Sends an image that lies in shared memory from Submit's own thread, which saves waking a
  // sender. It takes the stream with the fewest images, since flow control cannot balance streams
  // that carry only headers. While some slots have no stream, it takes only an idle one, so that
  // queued images make those slots open theirs.
  bool TrySendInline(client::PendingImage& image) {
    const std::unique_lock lock(sending_mutex_, std::try_to_lock);
    if (!lock || sending_.empty()) return false;
    client::Stream* stream = std::ranges::min(sending_, {}, &client::Stream::unanswered);
    const std::size_t most = sending_.size() == streams_ ? kMaxSentInline : 1;
    return stream->unanswered() < most && stream->TrySend(image);
  }

  void SendOn(const Opened& opened, std::optional<client::PendingImage> first) {
    // Each stream of a list gets an equal share of max_images. Otherwise the images in flight would
    // gather at the slowest server, while the others idle.
    std::optional<std::size_t> max_unanswered;
    if (connector_.addresses().is_list()) max_unanswered = (options_.max_images - 1) / streams_ + 1;
    std::unique_lock lock(sending_mutex_);
    sending_.push_back(opened.stream.get());
    lock.unlock();
    opened.stream->SendUntilRetired(std::move(first), opened.lifetime, max_unanswered);
    lock.lock();
    std::erase(sending_, opened.stream.get());
  }

  // Opens a stream to the preferred server of `slot`, or to the one that comes `skipped` after it.
  Opened Open(std::size_t slot, std::size_t skipped, const std::string& avoid = {}) {
    const client::Route route = connector_.addresses().RouteFor(slot + skipped, avoid);
    auto stream =
        std::make_unique<client::Stream>(connector_, route, recipe_, backlog_, shared_memory_);
    const bool failed_over =
        connector_.addresses().is_list() && (skipped > 0 || stream->server() != route.preferred);
    const std::chrono::milliseconds lifetime = options_.stream_lifetime;
    return {std::move(stream), failed_over ? std::min(lifetime, kFailoverLifetime) : lifetime};
  }

  Opened OpenFirst() {
    const Clock::time_point began = Clock::now();
    for (int failures = 1;; ++failures) {
      try {
        return connector_.OnAnyServer([&](std::size_t skipped) { return Open(0, skipped); });
      } catch (const client::ServerBusy&) {
        if (Clock::now() - began >= options_.reconnect_timeout) throw;
      }
      std::this_thread::sleep_for(backlog_.PauseBetweenOpens(failures));
    }
  }

  // The loop of a slot's thread. `retired` is the slot's previous stream, which goes on collecting
  // its results while the next one sends.
  void SendOnNewStreams(std::size_t slot, std::unique_ptr<client::Stream> retired) {
    int failures = 0;
    // A stream opens only for an image. So even if every stream ends at once, that image uses up
    // its attempts or its timeout, and the loop ends.
    while (std::optional<client::PendingImage> first = backlog_.AwaitWork()) {
      const Clock::time_point began = Clock::now();
      Opened opened{};
      try {
        // The fault may lie with the server that lost the image, so others are tried first.
        opened = Open(slot, failures, failures < 2 ? first->server : "");
      } catch (const std::exception&) {
        backlog_.OpenFailed(std::move(*first), began, CurrentExceptionStatus(), ++failures);
        continue;
      }
      failures = 0;
      SendOn(opened, std::move(first));
      retired = std::move(opened.stream);
    }
  }

  const client::Connector connector_;
  const Recipe recipe_;
  const JobOptions options_;
  const std::size_t streams_;
  client::SharedMemory shared_memory_;
  client::Backlog backlog_;
  std::mutex sending_mutex_;
  std::vector<client::Stream*> sending_;
  std::vector<std::jthread> senders_;
};

Job::Job(const client::Connector& connector, Recipe recipe, const JobOptions& options)
    : pool_(std::make_unique<Pool>(connector, std::move(recipe), options)) {
  pool_->Start();
}

Job::Job(Job&& other) noexcept = default;
Job& Job::operator=(Job&& other) noexcept = default;
Job::~Job() = default;

Buffer Job::Allocate(std::size_t size) { return pool_->shared_memory().Allocate(size); }

bool Job::Submit(Input input) {
  client::CheckSendable(input.recipe);
  return pool_->Submit(std::move(input));
}

void Job::Close() { pool_->backlog().Close(); }
std::optional<Result> Job::Next() { return pool_->backlog().Next(); }
void Job::Cancel() { pool_->backlog().Cancel(); }
Status Job::connection() const { return pool_->backlog().connection(); }
int Job::streams() const { return pool_->streams(); }

}  // namespace sluice
