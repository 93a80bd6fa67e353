#include "server/rpc/filter_stream.h"

#include <algorithm>
#include <format>
#include <utility>

#include "proto/block.h"
#include "proto/convert.h"
#include "proto/revision.h"
#include "proto/transport.h"
#include "server/rpc/config.h"

namespace sluice::server {
namespace {

// The time that a client has to half-close after `draining`.
constexpr std::chrono::seconds kTimeToMove{2};

// What must come within the stall limit, so that a trickle cannot hold memory for ever.
constexpr std::size_t kLeastProgressBytes = kMiB;

SharedPlaces PlacesFromRequest(const v1::SharedPlaces& proto) {
  SharedPlaces places{.result_offset = proto.room_offset(), .result_bytes = proto.room_length()};
  if (proto.has_input_offset()) places.input_offset = proto.input_offset();
  return places;
}

}  // namespace

std::shared_ptr<FilterStream> FilterStream::Start(grpc::CallbackServerContext& context, Call call,
                                                  const Regions* regions) {
  std::shared_ptr<FilterStream> stream(new FilterStream(context, std::move(call), regions));
  stream->self_ = stream;
  stream->intake_ = std::make_shared<Intake>(stream->call_.pipeline, stream);
  stream->StartRead(&stream->request_);
  return stream;
}

void FilterStream::OnReadDone(bool ok) {
  {
    const std::scoped_lock lock(mutex_);
    if (ok && std::exchange(between_images_, false) && HasOverstayed()) Dismiss();
    // gRPC has one limit for all calls, which --max-unary-mib raises.
    if (ok && request_.ByteSizeLong() > kMessageBytes)
      Abort(Ending({Reason::kTooLarge, "a message of Filter is larger than 4 MiB"}));
    if (closing_) return;
    progress_bytes_ += request_.chunk().size();
    if (!ok || !request_.has_chunk() || progress_bytes_ >= kLeastProgressBytes ||
        request_.chunk().size() == intake_->missing_bytes()) {
      awaiting_client_since_.reset();
      progress_bytes_ = 0;
    }
  }
  if (!ok) return HandleEndOfInput();
  try {
    Handle();
  } catch (const std::exception&) {
    Refuse(CurrentExceptionStatus());
  }
}

void FilterStream::Handle() {
  // The intake may ask for the next read, into request_, before this returns.
  const v1::FilterRequest request = std::move(request_);
  if (request.has_recipe() == has_recipe_) {
    throw Error(Reason::kBadRequest, "the recipe must be the first message, and come only once");
  }
  if (request.has_recipe()) {
    has_recipe_ = true;
    call_.CheckStepCount(request.recipe());
    extra_results_ = request.recipe().also_size();
    AnnouncedFiles files;
    Recipe recipe = wire::RecipeFromRequest(request.recipe(), &files);
    return intake_->Open(std::move(recipe), std::move(files));
  }
  if (request.has_header()) return HandleHeader(request.header());
  if (request.has_chunk()) return HandleChunk(request.chunk());
  throw Error(Reason::kBadRequest, "a message is empty, or of a kind that this server lacks");
}

void FilterStream::HandleHeader(const v1::ImageHeader& header) {
  if (intake_->missing_bytes() > 0) {
    throw Error(Reason::kBadRequest,
                std::format("image {} began while {} lacked {} bytes", header.id(),
                            intake_->awaits_references() ? "the references" : "the one before it",
                            intake_->missing_bytes()));
  }
  ImageHeader image{.id = header.id(),
                    .length = header.length(),
                    .results = wire::ResultsFromRequest(header, extra_results_)};
  try {
    if (header.has_shared()) {
      image.shared = PlacesFromRequest(header.shared());
      if (regions_ == nullptr) {
        throw Error(Reason::kBadRequest,
                    "shared memory needs a Unix socket, and a server with --shared-mib");
      }
      image.shared->region = regions_->Find(header.shared().token());
    }
    if (header.has_raw()) image.raw = wire::ShapeFromRequest(header.raw());
    if (header.has_block()) image.block = wire::BlockFromRequest(header.block());
    call_.CheckStepCount(header.recipe());
    image.recipe = wire::OverrideFromRequest(header.recipe());
  } catch (const Error& error) {
    image.status = error.status();
  }
  {
    const std::scoped_lock lock(mutex_);
    results_of_image_ = image.results.size();
    unanswered_ += results_of_image_;
  }
  intake_->Begin(std::move(image));
}

void FilterStream::HandleChunk(const absl::Cord& chunk) {
  if (chunk.size() > intake_->missing_bytes()) {
    throw Error(Reason::kBadRequest,
                std::format("a chunk of {} bytes came where the header left room for {}",
                            chunk.size(), intake_->missing_bytes()));
  }
  for (const absl::string_view part : chunk.Chunks()) {
    intake_->Append(std::as_bytes(std::span(part)));
  }
  intake_->EndChunk();
}

// gRPC reports a half-close, a lost client and a message that it cannot parse alike.
void FilterStream::HandleEndOfInput() {
  const std::scoped_lock lock(mutex_);
  if (closing_) return;
  closing_.emplace();
  if (!has_recipe_) closing_ = Ending({Reason::kBadRequest, "no readable recipe came"});
  if (intake_->awaits_references()) {
    closing_ = Ending({Reason::kBadRequest, std::format("the references lack {} of their bytes",
                                                        intake_->missing_bytes())});
  }
  if (intake_->has_partial_image()) {
    unanswered_ -= results_of_image_;
    closing_ = Ending({Reason::kBadRequest, std::format("the last image lacks {} of its bytes",
                                                        intake_->missing_bytes())});
  }
  Advance();
}

void FilterStream::OnOpened(const Status& status) {
  if (!status.ok()) return Refuse(status);
  const std::scoped_lock lock(mutex_);
  if (aborted_) return;  // The server, with its regions, may be gone.
  accepted_ = true;
  v1::Accepted& accepted = *outbox_.emplace_front().message.mutable_accepted();
  accepted.set_revision(wire::kRevision);
  if (regions_ != nullptr) accepted.set_sharing_instance(regions_->instance());
  Advance();
}

void FilterStream::OnReady() {
  const std::scoped_lock lock(mutex_);
  if (aborted_) return;
  between_images_ = intake_->missing_bytes() == 0;
  if (!between_images_ && !awaiting_client_since_) awaiting_client_since_ = Clock::now();
  StartRead(&request_);
}

void FilterStream::OnResult(TaskPtr task) {
  const std::scoped_lock lock(mutex_);
  if (aborted_) return;
  outbox_.push_back({.task = std::move(task)});
  --unanswered_;
  Advance();
}

// This thread may hold the mutex already, as it frees a sent task, so EndIfOverdue ends the call.
void FilterStream::OnLost() noexcept { lost_ = true; }

void FilterStream::Drain() {
  const std::scoped_lock lock(mutex_);
  draining_since_ = Clock::now();
  outbox_.emplace_back().message.mutable_draining();
  Advance();
}

void FilterStream::OnWriteDone(bool ok) {
  const std::scoped_lock lock(mutex_);
  if (!ok) Abort(Ending::Cancelled());
  writing_since_.reset();
  response_.Clear();  // A chunk holds its task.
  Advance();
}

void FilterStream::OnCancel() {
  const std::scoped_lock lock(mutex_);
  Abort(Ending::Cancelled());
}

void FilterStream::OnDone() {
  const auto last_use = std::move(self_);
  const std::scoped_lock lock(mutex_);
  call_.record.Done();
}

void FilterStream::Refuse(const Status& status) {
  const std::scoped_lock lock(mutex_);
  if (!aborted_) call_.record.CountMalformed();
  Abort(Ending(status));
}

void FilterStream::Abort(Ending ending) {
  if (std::exchange(aborted_, true)) return;
  closing_ = std::move(ending);
  Advance();
}

bool FilterStream::HasOverstayed() const {
  return draining_since_ && Clock::now() - *draining_since_ > kTimeToMove;
}

// Takes no more images, but answers those that it has.
void FilterStream::Dismiss() {
  if (closing_) return;
  closing_ = {{grpc::UNAVAILABLE, "the server is stopping; send what has no result elsewhere"},
              "unavailable"};
  Advance();
}

void FilterStream::EndIfOverdue(std::chrono::seconds stall_limit) {
  const std::scoped_lock lock(mutex_);
  if (lost_) Abort(Ending::Lost());
  if (between_images_ && HasOverstayed()) Dismiss();
  const auto stalled = [&](const auto& since) {
    return since && Clock::now() - *since > stall_limit;
  };
  if (finished_ || !(stalled(writing_since_) || stalled(awaiting_client_since_))) return;
  Abort(call_.record.Stalled(stall_limit));
  if (writing_since_) context_.TryCancel();  // No status can pass a write that is stuck.
}

void FilterStream::Advance() {
  if (writing_since_ || finished_) return;
  if (!aborted_ && accepted_ && PrepareResponse()) {
    writing_since_ = Clock::now();
    grpc::WriteOptions options;
    // A result leaves with its first chunk, or with the results that wait behind it.
    if (response_.has_result() && !(unsent_.empty() && outbox_.empty())) options.set_buffer_hint();
    StartWrite(&response_, options);
  } else if (closing_ && (aborted_ || unanswered_ == 0)) {
    finished_ = true;
    // The status may wait behind data that the client does not read; the memory must not.
    outbox_.clear();
    sending_.reset();
    Finish(call_.record.Finishing(*closing_));
  }
}

bool FilterStream::PrepareResponse() {
  if (!unsent_.empty()) {
    const std::size_t size = std::min(unsent_.size(), wire::kChunkBytes);
    // Sent from where it lies. gRPC lets go of the task when it has no more use for the bytes.
    response_.set_chunk(absl::MakeCordFromExternal(
        {reinterpret_cast<const char*>(unsent_.data()), size}, [task = sending_] {}));
    unsent_ = unsent_.subspan(size);
    return true;
  }
  sending_.reset();
  if (outbox_.empty()) return false;
  response_ = std::move(outbox_.front().message);
  sending_ = std::move(outbox_.front().task);
  outbox_.pop_front();
  if (sending_ != nullptr) {
    sending_->EndStage(Stage::kSend);
    call_.record.CountInStream(*sending_);
    unsent_ = sending_->result.bytes;
    *response_.mutable_result() = wire::ToProto(sending_->result.report, unsent_.size());
    response_.mutable_result()->set_index(sending_->request.index);
    if (sending_->result.in_shared_buffer) {
      response_.mutable_result()->set_in_room(true);
      unsent_ = {};
    }
  }
  return true;
}

}  // namespace sluice::server
