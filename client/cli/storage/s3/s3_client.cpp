#include "client/cli/storage/s3/s3_client.h"

#include <absl/strings/numbers.h>
#include <aws/common/uri.h>
#include <aws/io/future.h>

#include <format>
#include <future>
#include <utility>
#include <vector>

#include "client/cli/interrupts.h"
#include "client/cli/storage/names.h"
#include "client/cli/storage/s3/crt.h"
#include "client/cli/storage/s3/s3_message.h"
#include "common/base/text.h"

namespace sluice::cli {
namespace {

// An upload of unknown length cannot choose its parts to fit S3's limit of 10,000.
constexpr std::uint64_t kStreamedPartBytes = 2 * kPartBytes;

aws_s3_meta_request_type TypeOf(const S3Request& request) {
  if (request.operation == S3Request::Operation::kPutObject)
    return AWS_S3_META_REQUEST_TYPE_PUT_OBJECT;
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

bool S3Transfer::Write(std::span<const std::byte> bytes, bool last) const {
  aws_future_void* taken = aws_s3_meta_request_write(
      request_.get(), aws_byte_cursor_from_array(bytes.data(), bytes.size()), last);
  constexpr std::uint64_t kMinuteInNanoseconds = 60'000'000'000;
  while (!aws_future_void_wait(taken, kMinuteInNanoseconds)) {
  }
  const bool ok = aws_future_void_get_error(taken) == AWS_ERROR_SUCCESS;
  aws_future_void_release(taken);
  return ok;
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
  aws_signing_config_aws signing{};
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
    if (!it.request.paced) aws_s3_meta_request_increment_read_window(request, body->len);
    return it.Guarded([&] {
      if (it.request.on_data) it.request.on_data(std::as_bytes(std::span(body->ptr, body->len)));
    });
  }

  static void OnFinish(aws_s3_meta_request* /*request*/, const aws_s3_meta_request_result* result,
                       void* self) {
    Exchange& it = *static_cast<Exchange*>(self);
    it.Guarded([&] { KeepResult(*result, it.reply); });
    it.client.End(&it, std::move(it.reply));
  }

  S3Client& client;
  S3Request request;
  S3Reply reply;
  const Clock::time_point start = Clock::now();
};

S3Client::S3Client(const StoreOptions& options) : options_(options) {}

S3Client::~S3Client() {
  watcher_ = {};
  CancelAll();
  std::unique_lock lock(mutex_);
  ended_.wait(lock, [this] { return unfinished_ == 0; });
}

void S3Client::Open(std::string_view url) {
  const std::string_view name = SplitUrl(url).bucket;
  const std::scoped_lock opening(opening_);
  if (buckets_.contains(name)) return;
  const Crt& crt = Crt::Get(options_);
  if (!watcher_.joinable()) {
    watcher_ = std::jthread([this](const std::stop_token& stop) {
      std::mutex sleeping;
      std::unique_lock lock(sleeping);
      for (std::condition_variable_any timer; !stop.stop_requested();) {
        timer.wait_for(lock, stop, kInterruptPeriod, [] { return false; });
        if (Interrupted()) CancelAll();
      }
    });
  }
  SetRegion(name, crt.endpoint.region);
  const std::string bucket = std::format("s3://{}", name);
  S3Reply reply = Call({.operation = S3Request::Operation::kHeadBucket, .url = bucket});
  // A refusal tells the region too, and a role may be allowed objects but not their bucket.
  if (const std::string& region = reply.headers["x-amz-bucket-region"]; IsRegionName(region))
    SetRegion(name, region);
  const std::string where = crt.endpoint.UrlOf(name, crt.endpoint.region);
  if (reply.status == 404)
    throw Error(Reason::kBadOption,
                std::format("{}: there is no such bucket at {}", bucket, where));
  if (!reply.ok() && (reply.status == 0 || reply.status >= 500))
    throw Error(Reason::kUnavailable,
                std::format("{}: cannot reach {}: {}", bucket, where, reply.cause));
}

void S3Client::SetRegion(std::string_view bucket, const std::string& region) {
  auto placed = std::make_shared<const Bucket>(Crt::Get(options_), bucket, region);
  const std::scoped_lock lock(mutex_);
  buckets_.insert_or_assign(std::string(bucket), std::move(placed));
}

S3Transfer S3Client::Start(S3Request asked) {
  auto exchange = std::make_unique<Exchange>(*this, std::move(asked));
  const S3Request& request = exchange->request;
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const Bucket> bucket =
      buckets_.at(std::string(SplitUrl(request.url).bucket));
  lock.unlock();
  const std::string_view path = TextOf(bucket->uri.path);
  const HttpMessage message = MessageOf(request, path == "/" ? "" : path);
  const aws_s3_meta_request_type type = TypeOf(request);
  const bool streamed =
      type == AWS_S3_META_REQUEST_TYPE_PUT_OBJECT && !request.body && request.file.empty();
  const aws_s3_meta_request_options options{
      .type = type,
      .operation_name =
          CursorOf(type == AWS_S3_META_REQUEST_TYPE_DEFAULT ? NameOf(request.operation) : ""),
      .signing_config = &bucket->signing,
      .message = message.get(),
      .send_filepath = CursorOf(request.file),
      .send_using_async_writes = streamed,
      .part_size = streamed ? kStreamedPartBytes : 0,
      .user_data = exchange.get(),
      .headers_callback = Exchange::OnHeaders,
      .body_callback = Exchange::OnBody,
      .finish_callback = Exchange::OnFinish,
      .endpoint = &bucket->uri};
  lock.lock();  // Before it can end.
  aws_s3_meta_request* made = aws_s3_client_make_meta_request(Crt::Get(options_).client, &options);
  if (made == nullptr) {
    throw FileError(FileFault::kStoreLost, std::format("cannot ask for {}: {}", request.url,
                                                       aws_error_str(aws_last_error())));
  }
  ++unfinished_;
  return running_.emplace(exchange.release(), made).first->second;
}

S3Reply S3Client::Call(S3Request request) {
  const auto reply = std::make_shared<std::promise<S3Reply>>();
  request.on_end = [reply](S3Reply ended) { reply->set_value(std::move(ended)); };
  Start(std::move(request));
  return reply->get_future().get();
}

void S3Client::End(Exchange* exchange, S3Reply reply) {
  std::unique_ptr<Exchange> owned(exchange);
  const Clock::time_point now = Clock::now();
  std::unique_lock lock(mutex_);
  auto transfer = running_.extract(exchange);
  if (reply.thrown || (reply.status > 0 && reply.status < 500)) {
    last_answer_ = now;
  } else {
    // One object may be at fault, unless nothing else has come through for long.
    reply.lost |= now - last_answer_ > (now - exchange->start) / 2;
  }
  lock.unlock();
  exchange->request.on_end(std::move(reply));
  transfer = {};
  owned.reset();
  lock.lock();
  if (--unfinished_ == 0) ended_.notify_all();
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
