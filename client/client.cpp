#include "sluice/client.h"

#include <utility>

#include "client/connection.h"
#include "proto/convert.h"

namespace sluice {
namespace {

template <class Request, class Response>
Response Query(const ClientOptions& options,
               grpc::Status (v1::FilterService::Stub::*method)(grpc::ClientContext*, const Request&,
                                                               Response*)) {
  const auto stub = client::Connect(options);
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + options.timeout);
  Response response;
  const grpc::Status status = (*stub.*method)(&context, Request(), &response);
  if (!status.ok()) throw client::CallError(options, status);
  return response;
}

}  // namespace

Client::Client(ClientOptions options) : options_(std::move(options)) {}

ServerInfo Client::Info() const {
  return wire::FromProto(Query(options_, &v1::FilterService::Stub::GetInfo));
}

CatalogueInfo Client::ListFilters() const {
  return wire::FromProto(Query(options_, &v1::FilterService::Stub::ListFilters));
}

Job Client::Start(Recipe recipe, const JobOptions& options) const {
  if (options.streams < 1 || options.max_images < 1 || options.max_bytes < 1 ||
      options.max_attempts < 1) {
    throw Error(Reason::kBadOption,
                "streams, max_images, max_bytes and max_attempts must each be at least 1");
  }
  return {options_, std::move(recipe), options};
}

}  // namespace sluice
