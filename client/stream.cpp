#include "client/stream.h"

#include <utf8_validity.h>

#include <condition_variable>
#include <format>
#include <utility>

#include "common/text.h"
#include "proto/convert.h"

namespace sluice::client {
namespace {

// gRPC's default limit, less room for the rest of a header.
constexpr std::size_t kMaxRecipeBytes = GRPC_DEFAULT_MAX_RECV_MESSAGE_LENGTH - 128;

bool HasParts(const RecipeOverride& parts) {
  return parts.steps || parts.options || parts.encoding;
}

absl::Cord ToCord(const Bytes& bytes) {
  absl::Cord cord;
  for (const Bytes::Piece piece : bytes.pieces()) {
    cord.Append(absl::MakeCordFromExternal(
        {reinterpret_cast<const char*>(piece.data()), piece.size()}, [owner = bytes.owner()] {}));
  }
  return cord;
}

Bytes FromCord(absl::Cord cord) {
  auto owner = std::make_shared<const absl::Cord>(std::move(cord));
  std::vector<Bytes::Piece> pieces;
  for (const std::string_view chunk : owner->Chunks()) {
    pieces.push_back(std::as_bytes(std::span(chunk)));
  }
  return {std::move(pieces), std::move(owner)};
}

}  // namespace

void CheckSendable(const RecipeOverride& parts) {
  if (!HasParts(parts)) return;
  const auto check_text = [](const std::string& text) {
    if (!utf8_range::IsStructurallyValid(text)) {
      throw Error(Reason::kBadStep, Quoted(text) + " is not UTF-8");
    }
  };
  if (parts.options) check_text(parts.options->implementation);
  if (!parts.steps) return;
  for (const Step& step : *parts.steps) check_text(step.text);
  if (wire::ToProto(parts).ByteSizeLong() > kMaxRecipeBytes) {
    throw Error(Reason::kBadStep, "the steps and their taps are past a message's limit of 4 MiB");
  }
}

Stream::Stream(const ClientOptions& options, const Recipe& recipe, Backlog& backlog)
    : backlog_(backlog),
      address_(options.address),
      stub_(Connect(options)),
      cancel_with_job_(backlog.cancellation(), [this] {
        retire_.request_stop();
        context_.TryCancel();
      }) {
  Open(options, recipe);
  generation_ = backlog_.StreamOpened();
  receiver_ = std::jthread([this] { Receive(); });
}

Stream::~Stream() { HalfClose(); }

void Stream::Open(const ClientOptions& options, const Recipe& recipe) {
  // A deadline would bound the whole call, not just its first answer.
  bool timed_out = false;
  std::jthread watchdog([&](const std::stop_token& answered) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, answered, options.timeout, [] { return false; });
    timed_out = !answered.stop_requested();
    if (timed_out) context_.TryCancel();
  });

  call_ = stub_->Filter(&context_);
  v1::FilterRequest request;
  *request.mutable_recipe() = wire::ToProto(recipe);
  call_->Write(request);  // If it fails, so does Read.
  v1::FilterResponse response;
  while (call_->Read(&response) && !response.has_accepted()) {
  }
  watchdog.request_stop();
  watchdog.join();
  if (response.has_accepted() && !timed_out) return;

  const grpc::Status status = call_->Finish();
  throw CallError(options, timed_out ? grpc::Status(grpc::DEADLINE_EXCEEDED, "") : status);
}

void Stream::SendUntilRetired(std::optional<Pending> first, std::chrono::milliseconds lifetime) {
  const Clock::time_point deadline = Clock::now() + lifetime;
  bool writable = !first || Send(std::move(*first));
  while (writable) {
    std::optional<Pending> image = backlog_.Take(generation_, deadline, retire_.get_token());
    writable = image && Send(std::move(*image));
  }
  HalfClose();
}

bool Stream::Send(Pending image) {
  const absl::Cord bytes = ToCord(image.input.bytes);
  v1::FilterRequest request;
  v1::ImageHeader& header = *request.mutable_header();
  header.set_length(bytes.size());
  if (image.input.raw) *header.mutable_raw() = wire::ToProto(*image.input.raw);
  if (HasParts(image.input.recipe)) *header.mutable_recipe() = wire::ToProto(image.input.recipe);
  {
    const std::scoped_lock lock(mutex_);
    header.set_id(++next_id_);
    unanswered_.emplace(header.id(), std::move(image));
  }
  if (!call_->Write(request)) return false;
  for (std::size_t sent = 0; sent < bytes.size(); sent += wire::kChunkBytes) {
    request.set_chunk(bytes.Subcord(sent, wire::kChunkBytes));
    if (!call_->Write(request)) return false;
  }
  return true;
}

void Stream::HalfClose() {
  if (!std::exchange(sending_, false)) return;
  call_->WritesDone();
  half_closed_.count_down();
}

void Stream::Receive() {
  std::string cause;
  try {
    ReadResults();
  } catch (const std::exception& error) {
    cause = error.what();
    context_.TryCancel();
  }
  retire_.request_stop();
  half_closed_.wait();  // Finish must not meet a write, and the table must be complete.
  const grpc::Status status = call_->Finish();
  if (cause.empty()) cause = status.ok() ? "it ended the stream" : status.error_message();

  std::vector<Pending> unanswered;
  unanswered.reserve(unanswered_.size());
  for (auto& [id, image] : unanswered_) unanswered.push_back(std::move(image));
  backlog_.StreamEnded(std::move(unanswered),
                       Printable(std::format("no result from {}: {}", address_, cause)));
}

void Stream::ReadResults() {
  std::optional<v1::Result> current;
  absl::Cord bytes;
  v1::FilterResponse response;
  while (call_->Read(&response)) {
    if (response.has_draining()) {
      retire_.request_stop();
    } else if (response.has_result()) {
      if (current) throw Error(Reason::kInternal, "it cut a result short");
      current = std::move(*response.mutable_result());
    } else if (response.has_chunk()) {
      bytes.Append(response.chunk());
      if (!current || bytes.size() > current->length()) {
        throw Error(Reason::kInternal, "it sent more bytes than it announced");
      }
    }
    if (current && bytes.size() == current->length()) {
      Result result{wire::FromProto(*current), FromCord(std::exchange(bytes, {}))};
      backlog_.Answer(TakeUnanswered(current->id()), std::move(result));
      current.reset();
    }
  }
}

Pending Stream::TakeUnanswered(std::uint64_t id) {
  const std::scoped_lock lock(mutex_);
  auto entry = unanswered_.extract(id);
  if (entry.empty()) throw Error(Reason::kInternal, "it answered an image that it did not have");
  return std::move(entry.mapped());
}

}  // namespace sluice::client
