#include "tests/client/fake_server.h"

#include <absl/cleanup/cleanup.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>

#include <atomic>
#include <limits>
#include <mutex>
#include <set>

#include "proto/convert.h"
#include "proto/revision.h"
#include "proto/transport.h"
#include "server/rpc/memory_socket.h"
#include "sluice/v1/sluice.grpc.pb.h"

namespace sluice {
namespace {

using Call = grpc::ServerReaderWriter<v1::FilterResponse, v1::FilterRequest>;

void WriteResult(Call& call, const Report& report, std::size_t length, std::string_view bytes) {
  v1::FilterResponse response;
  *response.mutable_result() = wire::ToProto(report, length);
  call.Write(response);
  for (std::size_t at = 0; at < bytes.size(); at += wire::kChunkBytes) {
    response.set_chunk(bytes.substr(at, wire::kChunkBytes));
    call.Write(response);
  }
}

// Returns whether the stream goes on.
bool React(Call& call, Reaction reaction, const v1::ImageHeader& header, const std::string& bytes) {
  const std::uint64_t id = header.id();
  switch (reaction) {
    case Reaction::kDrainThenEcho: {
      v1::FilterResponse response;
      response.mutable_draining();
      call.Write(response);
      [[fallthrough]];
    }
    case Reaction::kEcho:
      WriteResult(call, {.id = id}, bytes.size(), bytes);
      break;
    case Reaction::kEchoMebibyte:
      WriteResult(call, {.id = id}, 1 << 20, std::string(1 << 20, 'x'));
      break;
    case Reaction::kFailImage:
      WriteResult(call, {.id = id, .status = {Reason::kCorruptFile, "cut short"}}, 0, {});
      break;
    case Reaction::kRunOutOfMemory:
      WriteResult(call, {.id = id, .status = {Reason::kOutOfMemory, "no memory"}}, 0, {});
      break;
    case Reaction::kFaultDevice:
      WriteResult(call, {.id = id, .status = {Reason::kDeviceFault, "the GPU fell"}}, 0, {});
      break;
    case Reaction::kIgnore:
      break;
    case Reaction::kBreakStream:
      return false;
    case Reaction::kBreakMidResult:
      WriteResult(call, {.id = id}, bytes.size(), bytes.substr(0, 1));
      return false;
    case Reaction::kAnswerUnknownId:
      WriteResult(call, {.id = id + 1000}, bytes.size(), bytes);
      break;
    case Reaction::kSendTooMuch:
      WriteResult(call, {.id = id}, bytes.size(), bytes + "more");
      break;
    case Reaction::kOverfillResultBuffer: {
      v1::FilterResponse response;
      *response.mutable_result() = wire::ToProto({.id = id}, header.shared().room_length() + 1);
      response.mutable_result()->set_in_room(true);
      call.Write(response);
      break;
    }
  }
  return true;
}

}  // namespace

class FakeServer::Service final : public v1::FilterService::Service {
 public:
  Service(Script script, const std::string& address) : script_(std::move(script)) {
    if (const auto path = wire::UnixPath(address)) {
      memory_socket_.emplace(*path + std::string(wire::kMemorySocketSuffix), regions_);
    }
    grpc::EnableDefaultHealthCheckService(true);
    server_ = grpc::ServerBuilder()
                  .AddListeningPort(address, grpc::InsecureServerCredentials(), &port_)
                  .RegisterService(this)
                  .BuildAndStart();
    SetServing(true);
  }

  void SetServing(bool serving) {
    server_->GetHealthCheckService()->SetServingStatus(v1::FilterService::service_full_name(),
                                                       serving);
  }

  void LimitStreams(int most) { most_streams_ = most; }
  [[nodiscard]] int refused_streams() const { return refused_streams_; }

  void Crash() {
    const std::scoped_lock lock(mutex_);
    for (grpc::ServerContext* context : open_) context->TryCancel();
  }

  void Stop() {
    server_->Shutdown(std::chrono::system_clock::now());
    server_.reset();
  }

  [[nodiscard]] int port() const { return port_; }

  std::vector<Arrival> arrivals() {
    const std::scoped_lock lock(mutex_);
    return arrivals_;
  }

  grpc::Status GetInfo(grpc::ServerContext* /*context*/, const v1::GetInfoRequest* /*request*/,
                       v1::GetInfoResponse* response) override {
    *response = wire::ToProto(ServerInfo{.backend = "fake", .limits = {{"pool_bytes", 7}}});
    return grpc::Status::OK;
  }

  grpc::Status ListFilters(grpc::ServerContext* /*context*/,
                           const v1::ListFiltersRequest* /*request*/,
                           v1::ListFiltersResponse* response) override {
    response->add_filters()->set_name("echo");
    return grpc::Status::OK;
  }

  grpc::Status Filter(grpc::ServerContext* context, Call* call) override {
    const absl::Cleanup leave = [&] { Leave(context); };
    if (!Enter(context)) return {grpc::RESOURCE_EXHAUSTED, "past --max-streams"};
    const int stream = streams_++;
    v1::FilterRequest request;
    if (!call->Read(&request)) return grpc::Status::OK;
    const std::string step = request.recipe().chain().steps(0).text();
    if (step == "bad") return {grpc::INVALID_ARGUMENT, "unknown filter 'bad'"};
    v1::FilterResponse accepted;
    accepted.mutable_accepted()->set_sharing_instance(memory_socket_ ? regions_.instance() : "");
    accepted.mutable_accepted()->set_revision(step == "old" ? 0 : wire::kRevision);
    const int extra_results = request.recipe().also_size();
    if (step != "mute") call->Write(accepted);

    while (call->Read(&request)) {
      const v1::ImageHeader header = request.header();
      Arrival arrival{.stream = stream,
                      .peer = context->peer(),
                      .recipe = wire::OverrideFromRequest(header.recipe())};
      if (header.has_raw()) arrival.raw = wire::ShapeFromRequest(header.raw());
      if (header.has_shared()) arrival.room_offset = header.shared().room_offset();
      while (!header.shared().has_input_offset() && arrival.bytes.size() < header.length()) {
        if (!call->Read(&request)) return grpc::Status::CANCELLED;
        absl::AppendCordToString(request.chunk(), &arrival.bytes);
      }
      Note(arrival);
      const Reaction reaction = script_ ? script_(arrival) : Reaction::kEcho;
      // An extra result holds the number of its stream.
      for (const int index : wire::ResultsFromRequest(header, extra_results)) {
        if (index == 0) continue;
        v1::FilterResponse response;
        response.mutable_result()->set_id(header.id());
        response.mutable_result()->set_index(index);
        response.mutable_result()->set_length(1);
        call->Write(response);
        response.set_chunk(std::to_string(stream % 10));
        call->Write(response);
      }
      if (!React(*call, reaction, header, arrival.bytes)) {
        return {grpc::UNAVAILABLE, "broken on purpose"};
      }
    }
    return grpc::Status::OK;
  }

 private:
  bool Enter(grpc::ServerContext* context) {
    const std::scoped_lock lock(mutex_);
    if (std::ssize(open_) < most_streams_) return open_.insert(context).second;
    ++refused_streams_;
    return false;
  }

  void Leave(grpc::ServerContext* context) {
    const std::scoped_lock lock(mutex_);
    open_.erase(context);
  }

  void Note(const Arrival& arrival) {
    const std::scoped_lock lock(mutex_);
    arrivals_.push_back(arrival);
  }

  const Script script_;
  std::atomic<int> streams_ = 0;
  std::atomic<int> most_streams_ = std::numeric_limits<int>::max();
  std::atomic<int> refused_streams_ = 0;
  std::mutex mutex_;
  std::set<grpc::ServerContext*> open_;
  std::vector<Arrival> arrivals_;
  server::Regions regions_{1 << 30};
  std::optional<server::MemorySocket> memory_socket_;
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

FakeServer::FakeServer(Script script, const std::string& address)
    : service_(std::make_unique<Service>(std::move(script), address)) {}

FakeServer::~FakeServer() { service_->Stop(); }

std::string FakeServer::address() const { return "127.0.0.1:" + std::to_string(service_->port()); }

std::vector<Arrival> FakeServer::arrivals() const { return service_->arrivals(); }
int FakeServer::refused_streams() const { return service_->refused_streams(); }
void FakeServer::LimitStreams(int most) { service_->LimitStreams(most); }
void FakeServer::Crash() { service_->Crash(); }
void FakeServer::StopServing() { service_->SetServing(false); }

}  // namespace sluice
