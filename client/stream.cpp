#include "client/stream.h"

#include <utf8_validity.h>

#include <condition_variable>
#include <format>
#include <utility>

#include "client/member_names.h"
#include "common/base/fields.h"
#include "common/base/text.h"
#include "proto/convert.h"
#include "proto/transport.h"

namespace sluice::client {
namespace {

// gRPC's default limit on a message, less a margin for the rest of a header.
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
  const auto check_text = [](const char* field, const std::string& text) {
    if (!utf8_range::IsStructurallyValid(text)) {
      throw Error(Reason::kBadStep, Quoted(text) + " is not UTF-8", field);
    }
  };
  if (parts.options) check_text(fields::kImplementation, parts.options->implementation);
  if (!parts.steps) return;
  for (const Step& step : *parts.steps) check_text(fields::kSteps, step.text);
  if (wire::ToProto(parts).ByteSizeLong() > kMaxRecipeBytes) {
    throw Error(Reason::kBadStep, "the steps and their taps are past a message's limit of 4 MiB",
                fields::kSteps);
  }
}

Stream::Stream(const Connector& connector, const Route& route, const Recipe& recipe,
               Backlog& backlog, SharedMemory& shared_memory)
    : backlog_(backlog),
      shared_memory_(shared_memory),
      address_(connector.options().address),
      connection_(connector.Connect(route)),
      stub_(v1::FilterService::NewStub(connection_.channel)),
      cancel_with_job_(backlog.cancellation(), [this] { Cancel(); }) {
  registration_ = shared_memory_.RegisterWith(Open(connector, recipe));
  if (connector.addresses().is_list()) server_ = PeerAddress(context_.peer());
  generation_ = backlog_.StreamOpened();
  receiver_ = std::jthread([this] { Receive(); });
}

Stream::~Stream() { HalfClose(); }

void Stream::Cancel() {
  retire_.request_stop();
  context_.TryCancel();
  if (connection_.socket != nullptr) connection_.socket->Cut();
}

std::string Stream::Open(const Connector& connector, const Recipe& recipe) {
  // A watchdog thread times the first answer, since a gRPC deadline would bound the whole call.
  bool timed_out = false;
  std::jthread watchdog([&](const std::stop_token& answered) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, answered, connector.options().timeout,
                                           [] { return false; });
    timed_out = !answered.stop_requested();
    if (timed_out) Cancel();
  });

  connector.Authorize(context_);
  call_ = stub_->Filter(&context_);
  v1::FilterRequest request;
  *request.mutable_recipe() = wire::ToProto(recipe);
  call_->Write(request);  // If it fails, so does Read.
  v1::FilterResponse response;
  while (call_->Read(&response) && !response.has_accepted()) {
  }
  watchdog.request_stop();
  watchdog.join();
  if (response.has_accepted() && !timed_out) return response.accepted().sharing_instance();

  const grpc::Status status = call_->Finish();
  connector.Throw(timed_out ? grpc::Status(grpc::DEADLINE_EXCEEDED, "") : status);
}

void Stream::SendUntilRetired(std::optional<PendingImage> first, std::chrono::milliseconds lifetime,
                              std::optional<std::size_t> max_unanswered) {
  const Clock::time_point deadline = Clock::now() + lifetime;
  bool writable = !first || Send(std::move(*first));
  while (writable && (!max_unanswered || AwaitFewerThan(*max_unanswered, deadline))) {
    std::optional<PendingImage> image = backlog_.Take(generation_, deadline, retire_.get_token());
    writable = image && Send(std::move(*image));
  }
  HalfClose();
}

bool Stream::AwaitFewerThan(std::size_t max_unanswered, Clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  return answered_.wait_until(lock, retire_.get_token(), deadline,
                              [&] { return unanswered_.size() < max_unanswered; });
}

std::size_t Stream::unanswered() {
  const std::scoped_lock lock(mutex_);
  return unanswered_.size();
}

bool Stream::TrySend(PendingImage& image) {
  if (registration_ == nullptr || image.input.recipe.steps) return false;
  const std::unique_lock writing(write_mutex_, std::try_to_lock);
  if (!writing || !sending_ || retire_.stop_requested()) return false;
  std::optional<SharedPlaces> places = shared_memory_.TryPlace(image.input);
  if (!places) return false;
  Write(std::move(image), std::move(*places));  // If it fails, so does the receiver's Read.
  return true;
}

bool Stream::Send(PendingImage image) {
  const std::scoped_lock writing(write_mutex_);
  SharedPlaces places =
      registration_ ? shared_memory_.Place(image.input, retire_.get_token()) : SharedPlaces();
  return Write(std::move(image), std::move(places));
}

bool Stream::Write(PendingImage image, SharedPlaces places) {
  const absl::Cord bytes = places.input_offset ? absl::Cord() : ToCord(image.input.bytes);
  v1::FilterRequest request;
  v1::ImageHeader& header = *request.mutable_header();
  header.set_length(image.input.bytes.size());
  if (image.input.raw) *header.mutable_raw() = wire::ToProto(*image.input.raw);
  if (HasParts(image.input.recipe)) *header.mutable_recipe() = wire::ToProto(image.input.recipe);
  if (places.input_offset || places.loan) {
    v1::SharedPlaces& shared = *header.mutable_shared();
    shared.set_token(registration_->token);
    if (places.input_offset) shared.set_input_offset(*places.input_offset);
    shared.set_room_offset(places.loan.offset());
    shared.set_room_length(places.result_capacity);
  }
  image.server = server_;
  {
    const std::scoped_lock lock(mutex_);
    header.set_id(++next_id_);
    unanswered_.emplace(header.id(), Sent{std::move(image), std::move(places)});
  }
  grpc::WriteOptions options;
  // The header then shares a write with the first chunk.
  if (!bytes.empty()) options.set_buffer_hint();
  if (!call_->Write(request, options)) return false;
  for (std::size_t sent = 0; sent < bytes.size(); sent += wire::kChunkBytes) {
    request.set_chunk(bytes.Subcord(sent, wire::kChunkBytes));
    if (!call_->Write(request)) return false;
  }
  return true;
}

void Stream::HalfClose() {
  const std::scoped_lock writing(write_mutex_);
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
    Cancel();
  }
  retire_.request_stop();
  // gRPC allows no write beside Finish, and no image may join unanswered_ after this.
  half_closed_.wait();
  const grpc::Status status = call_->Finish();
  if (cause.empty()) cause = status.ok() ? "it ended the stream" : status.error_message();

  std::vector<PendingImage> unanswered;
  {
    const std::scoped_lock lock(mutex_);
    unanswered.reserve(unanswered_.size());
    for (auto& [id, sent] : unanswered_) unanswered.push_back(std::move(sent.image));
    unanswered_.clear();
  }
  const std::string& where = server_.empty() ? address_ : server_;
  backlog_.StreamEnded(std::move(unanswered),
                       Printable(std::format("no result from {}: {}", where, cause)));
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
    if (current && (current->in_room() || bytes.size() == current->length())) {
      Answer(*current, bytes.empty() ? Bytes() : FromCord(std::exchange(bytes, {})));
      current.reset();
    }
  }
}

void Stream::Answer(const v1::Result& answer, Bytes chunks) {
  Result result{.report = wire::FromProto(answer), .bytes = std::move(chunks), .server = server_};
  result.report.status = WithMemberNames(std::move(result.report.status));
  auto [image, places] = TakeUnanswered(answer);
  if (places.loan) {
    Bytes in_region = places.loan.Reclaim(answer.in_room() ? answer.length() : 0);
    if (answer.in_room()) result.bytes = std::move(in_region);
  }
  result.shared = places.input_offset && answer.in_room();
  if (registration_ && result.report.status.ok())
    shared_memory_.Learn(image.input, result.bytes.size());
  backlog_.Answer(std::move(image), std::move(result));
}

Stream::Sent Stream::TakeUnanswered(const v1::Result& answer) {
  const std::scoped_lock lock(mutex_);
  const auto entry = unanswered_.find(answer.id());
  if (entry == unanswered_.end()) {
    throw Error(Reason::kInternal, "it answered an image that it did not have");
  }
  if (answer.in_room() && answer.length() > entry->second.places.result_capacity) {
    throw Error(Reason::kInternal, "it announced a result larger than its buffer");
  }
  answered_.notify_one();
  return std::move(unanswered_.extract(entry).mapped());
}

}  // namespace sluice::client
