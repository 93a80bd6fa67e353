#include "client/stream.h"

#include <utf8_validity.h>

#include <algorithm>
#include <condition_variable>
#include <format>
#include <utility>

#include "client/member_names.h"
#include "common/base/extra_results.h"
#include "common/base/fields.h"
#include "common/base/text.h"
#include "proto/block.h"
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

// It gets the result buffer.
std::size_t FirstResultOf(const Input& input) {
  return input.results.empty() ? 0 : input.results.front();
}

void CheckText(const char* field, const std::string& text) {
  if (!utf8_range::IsStructurallyValid(text)) {
    throw Error(Reason::kBadStep, Quoted(text) + " is not UTF-8", field);
  }
}

void CheckTexts(const std::vector<Step>& steps) {
  for (const Step& step : steps) {
    CheckText(fields::kSteps, step.text);
    for (const Reference& reference : step.references) CheckText(fields::kSteps, reference.key);
  }
}

void CheckSize(const v1::Recipe& recipe) {
  if (recipe.ByteSizeLong() <= kMaxRecipeBytes) return;
  const auto has_file = [](const v1::Step& step) {
    return std::ranges::any_of(step.references(),
                               [](const auto& it) { return !it.file().empty(); });
  };
  const bool with_references = std::ranges::any_of(recipe.chain().steps(), has_file);
  throw Error(Reason::kBadStep,
              std::format("the steps and their {}{} are past a message's limit of 4 MiB{}",
                          with_references ? "references" : "taps",
                          recipe.options().profile().icc().empty() ? "" : ", with the profile,",
                          with_references ? ", which an image's own recipe must fit" : ""),
              fields::kSteps);
}

// The server receives and decodes references before it answers.
std::chrono::milliseconds TimeToAccept(const ClientOptions& options, const Recipe& recipe) {
  std::size_t bytes = 0;
  for (const std::string_view file : wire::ReferenceFilesOf(recipe)) bytes += file.size();
  return options.timeout + std::chrono::seconds(bytes == 0 ? 0 : 60 + (bytes >> 20));
}

}  // namespace

void CheckSendable(const RecipeOverride& parts) {
  if (parts.options) CheckText(fields::kImplementation, parts.options->implementation);
  if (parts.steps) CheckTexts(*parts.steps);
  if (parts.steps || parts.options) CheckSize(wire::ToProto(parts));
}

void CheckSendable(const Recipe& recipe) {
  CheckExtraResultCount(recipe.also.size());
  CheckText(fields::kImplementation, recipe.options.implementation);
  CheckTexts(recipe.steps);
  for (const ExtraResult& extra : recipe.also) CheckTexts(extra.steps);
  CheckSize(wire::ToProto(recipe));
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
  const std::chrono::milliseconds timeout = TimeToAccept(connector.options(), recipe);
  std::jthread watchdog([&](const std::stop_token& answered) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, answered, timeout, [] { return false; });
    timed_out = !answered.stop_requested();
    if (timed_out) Cancel();
  });

  connector.Authorize(context_);
  call_ = stub_->Filter(&context_);
  v1::FilterRequest request;
  *request.mutable_recipe() = wire::ToProto(recipe);
  if (call_->Write(request)) SendReferences(recipe);  // If a write fails, so does Read.
  v1::FilterResponse response;
  while (call_->Read(&response) && !response.has_accepted()) {
  }
  watchdog.request_stop();
  watchdog.join();
  if (response.has_accepted() && !timed_out) {
    revision_ = response.accepted().revision();
    const std::optional<wire::NewSetting> ignored = wire::IgnoredAt(revision_, recipe);
    if (!ignored) return response.accepted().sharing_instance();
    Cancel();
    call_->Finish();
    throw Error(TooOldFor(*ignored));
  }

  const grpc::Status status = call_->Finish();
  connector.Throw(timed_out ? grpc::Status(grpc::DEADLINE_EXCEEDED, "") : status);
}

void Stream::SendReferences(const Recipe& recipe) {
  v1::FilterRequest request;
  for (const std::string_view file : wire::ReferenceFilesOf(recipe)) {
    for (std::size_t sent = 0; sent < file.size(); sent += wire::kChunkBytes) {
      request.set_chunk(file.substr(sent, wire::kChunkBytes));
      if (!call_->Write(request)) return;
    }
  }
}

Status Stream::TooOldFor(const wire::NewSetting& setting) const {
  return {Reason::kBadRequest,
          Printable(std::format("the server at {} is too old for {}; upgrade it",
                                server_.empty() ? address_ : server_, setting.meaning)),
          setting.field};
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
  if (registration_ == nullptr || image.input.recipe.steps || image.input.block) return false;
  const std::optional<Options>& options = image.input.recipe.options;
  if ((options && options->profile) || wire::IgnoredAt(revision_, image.input.recipe)) return false;
  const std::unique_lock writing(write_mutex_, std::try_to_lock);
  if (!writing || !sending_ || retire_.stop_requested()) return false;
  std::optional<SharedPlaces> places = shared_memory_.TryPlace(image.input);
  if (!places) return false;
  Write(std::move(image), std::move(*places));  // If it fails, so does the receiver's Read.
  return true;
}

bool Stream::Send(PendingImage image) {
  std::optional<wire::NewSetting> ignored = wire::IgnoredAt(revision_, image.input.recipe);
  if (image.input.block && revision_ < wire::kRevisionOfVolumes) ignored = {"", "blocks"};
  if (ignored) {
    backlog_.Refuse(image, TooOldFor(*ignored));
    return true;
  }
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
  if (image.input.block) *header.mutable_block() = wire::ToProto(*image.input.block);
  if (HasParts(image.input.recipe)) *header.mutable_recipe() = wire::ToProto(image.input.recipe);
  if (places.input_offset || places.loan) {
    v1::SharedPlaces& shared = *header.mutable_shared();
    shared.set_token(registration_->token);
    if (places.input_offset) shared.set_input_offset(*places.input_offset);
    shared.set_room_offset(places.loan.offset());
    shared.set_room_length(places.result_capacity);
  }
  header.mutable_results()->Assign(image.input.results.begin(), image.input.results.end());
  image.server = server_;
  Result result = backlog_.EmptyResult(image.input);
  std::vector<std::uint32_t> awaited;
  for (std::uint32_t index = 0; index <= result.also.size(); ++index) {
    if (!result.at(index).left_out) awaited.push_back(index);
  }
  {
    const std::scoped_lock lock(mutex_);
    header.set_id(++next_id_);
    unanswered_.emplace(header.id(), Sent{std::move(image), std::move(places), std::move(result),
                                          std::move(awaited)});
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
  Result part{.report = wire::FromProto(answer), .bytes = std::move(chunks), .server = server_};
  part.report.status = WithMemberNames(std::move(part.report.status));
  std::optional<Sent> sent = Collect(answer, std::move(part));
  if (!sent) return;
  const Input& input = sent->image.input;
  Result& first = sent->result.at(FirstResultOf(input));
  // Until the last part, the server may read a copy of the input that lies in the loan.
  if (sent->places.loan) {
    Bytes in_region = sent->places.loan.Reclaim(sent->bytes_in_room.value_or(0));
    if (sent->bytes_in_room) first.bytes = std::move(in_region);
  }
  first.shared = sent->places.input_offset && sent->bytes_in_room;
  if (registration_ && first.report.status.ok()) shared_memory_.Learn(input, first.bytes.size());
  backlog_.Answer(std::move(sent->image), std::move(sent->result));
}

std::optional<Stream::Sent> Stream::Collect(const v1::Result& answer, Result part) {
  const std::scoped_lock lock(mutex_);
  const auto entry = unanswered_.find(answer.id());
  if (entry == unanswered_.end() || std::erase(entry->second.awaited, answer.index()) == 0) {
    throw Error(Reason::kInternal, "it answered an image that it did not have");
  }
  Sent& sent = entry->second;
  if (answer.in_room()) {
    const bool has_room = answer.index() == FirstResultOf(sent.image.input);
    if (answer.length() > (has_room ? sent.places.result_capacity : 0)) {
      throw Error(Reason::kInternal, "it announced a result larger than its buffer");
    }
    if (has_room) sent.bytes_in_room = answer.length();
  }
  Result& place = sent.result.at(answer.index());
  part.also = std::move(place.also);
  place = std::move(part);
  if (!sent.awaited.empty()) return std::nullopt;
  answered_.notify_one();
  return std::move(unanswered_.extract(entry).mapped());
}

}  // namespace sluice::client
