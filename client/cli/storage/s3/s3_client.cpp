#include "client/cli/storage/s3/s3_client.h"

#include <absl/strings/numbers.h>
#include <aws/common/uri.h>

#include <algorithm>
#include <format>
#include <future>
#include <utility>
#include <vector>

#include "client/cli/files.h"
#include "client/cli/interrupts.h"
#include "client/cli/storage/names.h"
#include "client/cli/storage/s3/crt.h"
#include "client/cli/storage/s3/s3_message.h"
#include "common/base/text.h"

namespace sluice::cli {
namespace {

constexpr std::chrono::milliseconds kLongestPause{1000};
// A failure that is not retried, as of an object that changed while it was read, comes sooner.
constexpr std::chrono::milliseconds kLeastOutage{100};

aws_s3_meta_request_type TypeOf(const S3Request& request) {
  // One plain request for a small object, as a ranged one would reserve a whole part for it.
  const bool small = request.size && *request.size <= kPartBytes;
  return request.operation == S3Request::Operation::kGetObject && !small
             ? AWS_S3_META_REQUEST_TYPE_GET_OBJECT
             : AWS_S3_META_REQUEST_TYPE_DEFAULT;
}

}  // namespace

S3Transfer::S3Transfer(aws_s3_meta_request* request)
    : request_(request, aws_s3_meta_request_release) {}

void S3Transfer::Cancel() const { aws_s3_meta_request_cancel(request_.get()); }

void S3Transfer::Grant(std::size_t bytes) const {
  aws_s3_meta_request_increment_read_window(request_.get(), bytes);
}

struct S3Client::Bucket {
  Bucket(const Crt& crt, std::string_view name, std::string its_region)
      : region(std::move(its_region)) {
    const std::string url = crt.endpoint.UrlOf(name, region);
    const aws_byte_cursor text = CursorOf(url);
    if (aws_uri_init_parse(&uri, aws_default_allocator(), &text) != AWS_OP_SUCCESS)
      throw Error(Reason::kBadOption,
                  std::format("{} is not a URL (AWS_ENDPOINT_URL)", Quoted(url)));
    aws_s3_init_default_signing_config(&signing, CursorOf(region), crt.credentials);
  }
  Bucket(const Bucket&) = delete;
  Bucket& operator=(const Bucket&) = delete;
  ~Bucket() { aws_uri_clean_up(&uri); }

  const std::string region;
  aws_uri uri{};
  aws_signing_config_aws signing{.config_type = AWS_SIGNING_CONFIG_AWS};
};

// A request in progress, as the library's callbacks see it.
struct S3Client::Exchange {
  template <class Function>
  int Guarded(const Function& function) noexcept {
    try {
      function();
      return AWS_OP_SUCCESS;
    } catch (const std::exception&) {
      reply.thrown = std::current_exception();
      return aws_raise_error(AWS_ERROR_S3_CANCELED);
    }
  }

  static int OnHeaders(aws_s3_meta_request* /*request*/, const aws_http_headers* headers,
                       int status, void* self) {
    Exchange& it = *static_cast<Exchange*>(self);
    return it.Guarded([&] {
      KeepHeaders(headers, it.reply);
      if (status / 100 != 2 || !it.request.on_length) return;
      aws_byte_cursor text{};
      std::uint64_t length = 0;
      if (aws_http_headers_get(headers, CursorOf("Content-Length"), &text) != AWS_OP_SUCCESS ||
          !absl::SimpleAtoi(TextOf(text), &length))
        length = it.request.size.value_or(0);
      it.request.on_length(length);
    });
  }

  static int OnBody(aws_s3_meta_request* request, const aws_byte_cursor* body,
                    std::uint64_t /*offset*/, void* self) {
    Exchange& it = *static_cast<Exchange*>(self);
    if (it.client != nullptr) it.client->last_answer_ = Clock::now();
    if (!it.request.paced) aws_s3_meta_request_increment_read_window(request, body->len);
    return it.Guarded([&] {
      if (it.request.on_data) it.request.on_data(std::as_bytes(std::span(body->ptr, body->len)));
    });
  }

  static void OnFinish(aws_s3_meta_request* /*request*/, const aws_s3_meta_request_result* result,
                       void* self) {
    Exchange& it = *static_cast<Exchange*>(self);
    it.Guarded([&] { KeepResult(*result, it.reply); });
    if (it.client != nullptr) return it.client->End(&it);
    const std::unique_ptr<Exchange> owned(&it);
    it.request.on_end(std::move(it.reply));
  }

  S3Client* client;  // Null for one that may outlive it.
  S3Request request;
  S3Reply reply;
  const Clock::time_point start = Clock::now();
  int repeats = 0;
};

S3Client::S3Client(const StoreOptions& options) : options_(options) {}

S3Client::~S3Client() {
  std::unique_lock lock(mutex_);
  lost_ = "the run has ended";
  ended_.wait(lock, [this] { return unfinished_ == 0; });
}

void S3Client::Open(std::string_view url) {
  const std::string_view name = SplitUrl(url).bucket;
  const std::scoped_lock opening(opening_);
  if (buckets_.contains(name)) return;
  const Crt& crt = Crt::Get(options_);
  if (!watcher_.joinable())
    watcher_ = std::jthread([this](const std::stop_token& stop) { Watch(stop); });
  SetRegion(name, crt.endpoint.region);
  const std::string bucket = std::format("s3://{}", name);
  const std::string where = crt.endpoint.UrlOf(name, crt.endpoint.region);
  // The TLS library waits up to 30 s before it tells of each failed handshake.
  const std::chrono::seconds patience(
      5 + static_cast<int>(std::min(options_.retry_seconds, 60.0) * 1.25));
  S3Reply reply =
      Try({.operation = S3Request::Operation::kHeadBucket, .url = bucket}, patience)
          .value_or(S3Reply{
              .cause = std::format("no answer in {} s{}", patience.count(),
                                   where.starts_with("https")
                                       ? ", or a certificate that is not trusted (AWS_CA_BUNDLE)"
                                       : "")});
  if (Interrupted()) throw Error(Reason::kUnavailable, "interrupted");
  // A refusal tells the region too, and a role may be allowed objects but not their bucket.
  if (const std::string& region = reply.headers["x-amz-bucket-region"]; IsRegionName(region))
    SetRegion(name, region);
  if (reply.status == 404)
    throw Error(Reason::kBadOption,
                std::format("{}: there is no such bucket at {}", bucket, where));
  if (!reply.ok() && (reply.status == 0 || reply.status == 500 || reply.status == 503))
    throw Error(Reason::kUnavailable,
                std::format("{}: cannot reach {}: {}", bucket, where, reply.cause));
}

void S3Client::SetRegion(std::string_view bucket, const std::string& region) {
  auto placed = std::make_shared<const Bucket>(Crt::Get(options_), bucket, region);
  const std::scoped_lock lock(mutex_);
  buckets_.insert_or_assign(std::string(bucket), std::move(placed));
}

S3Transfer S3Client::Start(S3Request request) {
  auto exchange = std::make_unique<Exchange>(this, std::move(request));
  return Launch(exchange);
}

S3Transfer S3Client::Launch(std::unique_ptr<Exchange>& exchange) {
  const bool tracked = exchange->client != nullptr;
  const S3Request& request = exchange->request;
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const Bucket> bucket =
      buckets_.at(std::string(SplitUrl(request.url).bucket));
  lock.unlock();
  const std::string_view path = TextOf(bucket->uri.path);
  const HttpMessage message = MessageOf(request, path == "/" ? "" : path);
  const aws_s3_meta_request_type type = TypeOf(request);
  const aws_s3_meta_request_options options{
      .type = type,
      .operation_name =
          CursorOf(type == AWS_S3_META_REQUEST_TYPE_DEFAULT ? NameOf(request.operation) : ""),
      .signing_config = &bucket->signing,
      .message = message.get(),
      .request_body = request.body.empty() ? aws_byte_cursor{} : CursorOf(AsText(request.body)),
      .user_data = exchange.get(),
      .headers_callback = Exchange::OnHeaders,
      .body_callback = Exchange::OnBody,
      .finish_callback = Exchange::OnFinish,
      .endpoint = &bucket->uri};
  lock.lock();  // Before it can end.
  if (tracked && !lost_.empty())
    throw FileError(FileFault::kStoreLost,
                    std::format("did not ask for {}: {}", request.url, lost_));
  aws_s3_meta_request* made = aws_s3_client_make_meta_request(Crt::Get(options_).client, &options);
  if (made == nullptr) {
    throw FileError(FileFault::kStoreLost, std::format("cannot ask for {}: {}", request.url,
                                                       aws_error_str(aws_last_error())));
  }
  Exchange* const running = exchange.release();
  if (!tracked) return S3Transfer(made);
  if (running->repeats == 0) ++unfinished_;
  return running_.emplace(running, made).first->second;
}

S3Reply S3Client::Call(S3Request request) {
  const auto reply = std::make_shared<std::promise<S3Reply>>();
  request.on_end = [reply](S3Reply ended) { reply->set_value(std::move(ended)); };
  Start(std::move(request));
  return reply->get_future().get();
}

std::optional<S3Reply> S3Client::Try(S3Request request, Clock::duration patience) {
  const auto reply = std::make_shared<std::promise<S3Reply>>();
  std::future<S3Reply> answer = reply->get_future();
  request.on_end = [reply](S3Reply ended) { reply->set_value(std::move(ended)); };
  auto exchange = std::make_unique<Exchange>(nullptr, std::move(request));
  Launch(exchange);
  const bool cleans_up = Interrupted();
  for (const Clock::time_point end = Clock::now() + patience;
       Clock::now() < end && (cleans_up || !Interrupted());) {
    if (answer.wait_for(kInterruptPeriod) == std::future_status::ready) return answer.get();
  }
  return std::nullopt;
}

std::optional<Clock::duration> S3Client::PauseAfter(int repeats) const {
  if (repeats >= 5 + options_.retry_seconds) return std::nullopt;
  return std::min(kInterruptPeriod * (repeats + 1), kLongestPause);
}

void S3Client::End(Exchange* exchange) {
  std::unique_ptr<Exchange> owned(exchange);
  S3Reply& reply = exchange->reply;
  const Clock::time_point now = Clock::now();
  std::unique_lock lock(mutex_);
  running_.erase(exchange);
  if (const auto pause = PauseAfter(exchange->repeats);
      pause && reply.shed() && !exchange->request.paced) {
    ++exchange->repeats;
    paused_.emplace(now + *pause, std::move(owned));
    return;
  }
  if (reply.ok() || reply.thrown || reply.shed() || (reply.status >= 300 && reply.status < 500)) {
    last_answer_ = now;
  } else if (!lost_.empty()) {
    reply = {.cause = lost_, .lost = true};
  } else if (!reply.cancelled && now - last_answer_.load() > (now - exchange->start) / 2 &&
             now - exchange->start > kLeastOutage) {
    // Where others have come through lately, the fault is one object's.
    reply.lost = true;
    lost_ = reply.cause;
  }
  lock.unlock();
  Deliver(std::move(owned));
}

void S3Client::Deliver(std::unique_ptr<Exchange> exchange) {
  exchange->request.on_end(std::move(exchange->reply));
  exchange.reset();
  const std::scoped_lock lock(mutex_);
  if (--unfinished_ == 0) ended_.notify_all();
}

void S3Client::Watch(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  for (std::condition_variable_any timer; !stop.stop_requested();) {
    timer.wait_for(lock, stop, kInterruptPeriod, [] { return false; });
    if (Interrupted()) lost_ = "interrupted";
    while (!paused_.empty() && (paused_.begin()->first <= Clock::now() || !lost_.empty())) {
      std::unique_ptr<Exchange> exchange = std::move(paused_.extract(paused_.begin()).mapped());
      lock.unlock();
      exchange->reply = {};
      try {
        Launch(exchange);
      } catch (const std::exception&) {
        exchange->reply = {.cause = "it was not made", .thrown = std::current_exception()};
        Deliver(std::move(exchange));
      }
      lock.lock();
    }
    if (lost_.empty()) continue;
    lock.unlock();
    CancelAll();
    lock.lock();
  }
}

void S3Client::CancelAll() {
  std::vector<S3Transfer> all;
  {
    const std::scoped_lock lock(mutex_);
    all.reserve(running_.size());
    for (const auto& [exchange, transfer] : running_) all.push_back(transfer);
  }
  for (const S3Transfer& transfer : all) transfer.Cancel();
}

}  // namespace sluice::cli
