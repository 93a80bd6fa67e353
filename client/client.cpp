#include "sluice/client.h"

#include <google/protobuf/wrappers.pb.h>
#include <grpcpp/generic/generic_stub.h>

#include <format>
#include <future>
#include <utility>

#include "client/connection.h"
#include "common/base/text.h"
#include "proto/convert.h"
#include "proto/transport.h"
#include "sluice/v1/sluice.grpc.pb.h"

namespace sluice {
namespace {

// These wrappers have the wire format of grpc.health.v1's two messages. Generating those messages
// here would clash with a program that links them too.
using HealthRequest = google::protobuf::StringValue;
using HealthResponse = google::protobuf::Int32Value;
constexpr int kServing = 1;

template <class Response, class Request>
Response Query(const client::Connector& connector, std::size_t slot, const std::string& method,
               const Request& request) {
  const client::Connection connection = connector.Connect(connector.addresses().RouteFor(slot));
  grpc::TemplatedGenericStub<Request, Response> stub(connection.channel);
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + connector.options().timeout);
  connector.Authorize(context);
  Response response;
  const auto ended = std::make_shared<std::promise<grpc::Status>>();
  std::future<grpc::Status> ending = ended->get_future();
  stub.UnaryCall(&context, method, {}, &request, &response,
                 [ended](const grpc::Status& status) { ended->set_value(status); });
  if (const grpc::Status status = ending.get(); !status.ok()) connector.Throw(status);
  return response;
}

template <class Response, class Request>
auto Ask(const client::Connector& connector, std::string_view method) {
  const std::string path = std::format("/{}/{}", v1::FilterService::service_full_name(), method);
  return wire::FromProto(connector.OnAnyServer(
      [&](std::size_t slot) { return Query<Response>(connector, slot, path, Request()); }));
}

}  // namespace

bool ClientOptions::UsesTls() const {
  return !wire::IsUnixSocket(address) &&
         (tls || !(tls_ca + tls_client_cert + tls_client_key + tls_name).empty());
}

Client::Client(ClientOptions options)
    : connector_(std::make_shared<client::Connector>(std::move(options))) {}

ServerInfo Client::Info() const {
  return Ask<v1::GetInfoResponse, v1::GetInfoRequest>(*connector_, "GetInfo");
}

CatalogueInfo Client::ListFilters() const {
  return Ask<v1::ListFiltersResponse, v1::ListFiltersRequest>(*connector_, "ListFilters");
}

void Client::CheckHealth() const {
  HealthRequest service;
  service.set_value(v1::FilterService::service_full_name());
  connector_->OnAnyServer([&](std::size_t slot) {
    if (Query<HealthResponse>(*connector_, slot, "/grpc.health.v1.Health/Check", service).value() !=
        kServing) {
      throw Error(Reason::kUnavailable, std::format("the server at {} is not serving",
                                                    Printable(connector_->options().address)));
    }
  });
}

Job Client::Start(Recipe recipe, const JobOptions& options) const {
  const auto require_positive = [](const char* option, auto value) {
    if (value >= 1) return;
    throw Error(Reason::kBadOption, std::format("JobOptions::{} must be at least 1", option),
                option);
  };
  require_positive("streams", options.streams);
  require_positive("max_images", options.max_images);
  require_positive("max_bytes", options.max_bytes);
  require_positive("max_attempts", options.max_attempts);
  return {*connector_, std::move(recipe), options};
}

}  // namespace sluice
