#include "client/addresses.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <format>
#include <memory>
#include <optional>
#include <random>
#include <set>

#include "common/base/fields.h"
#include "common/base/text.h"
#include "sluice/status.h"

namespace sluice::client {
namespace {

struct HostAndPort {
  std::string host;
  int port = 0;
};

std::optional<HostAndPort> SplitEntry(std::string_view entry) {
  const std::size_t colon = entry.rfind(':');
  int port = 0;
  if (colon == std::string::npos || !absl::SimpleAtoi(entry.substr(colon + 1), &port) || port < 1 ||
      port > 65535) {
    return std::nullopt;
  }
  std::string_view host = entry.substr(0, colon);
  const bool bracketed = absl::ConsumePrefix(&host, "[") && absl::ConsumeSuffix(&host, "]");
  if (host.empty() || host.find_first_of(bracketed ? "/" : "/:") != std::string::npos) {
    return std::nullopt;
  }
  return HostAndPort{std::string(host), port};
}

// The IP:PORT addresses of a HOST:PORT. They are sorted, as DNS may give them in another order each
// time.
std::set<std::string> Resolve(const std::string& entry) {
  const auto [host, port] = SplitEntry(entry).value_or(HostAndPort());
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* records = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, &hints, &records) != 0) return {};
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(records, freeaddrinfo);
  std::set<std::string> addresses;
  for (const addrinfo* record = records; record != nullptr; record = record->ai_next) {
    std::array<char, NI_MAXHOST> number{};
    getnameinfo(record->ai_addr, record->ai_addrlen, number.data(), number.size(), nullptr, 0,
                NI_NUMERICHOST);
    addresses.insert(record->ai_family == AF_INET ? std::format("{}:{}", number.data(), port)
                                                  : std::format("[{}]:{}", number.data(), port));
  }
  return addresses;
}

// Spells an address as IPv6, as a list for gRPC must be of one family and IPv6 can express both.
std::string AsIpv6(const std::string& address) {
  return address.starts_with('[') ? absl::StrReplaceAll(address, {{"%", "%25"}})
                                  : "[::ffff:" + absl::StrReplaceAll(address, {{":", "]:"}});
}

}  // namespace

Addresses::Addresses(std::string text) : text_(std::move(text)), offset_(std::random_device()()) {
  const bool commas = text_.find(',') != std::string::npos;
  if (!commas && !text_.starts_with("dns:///")) return;
  for (std::string_view entry : Split(text_, ',')) {
    entry = Trim(entry);
    for (const char* scheme : {"dns:///", "ipv4:", "ipv6:"}) absl::ConsumePrefix(&entry, scheme);
    if (SplitEntry(entry)) {
      entries_.emplace_back(entry);
    } else if (commas) {
      throw Error(Reason::kBadOption,
                  std::format("{} in a list of servers is not HOST:PORT", Quoted(entry)),
                  fields::kAddress);
    }
  }
}

std::size_t Addresses::Count() const {
  std::size_t count = is_list() ? 0 : 1;
  for (const std::string& entry : entries_) count += std::max(Resolve(entry).size(), 1UL);
  return count;
}

Route Addresses::RouteFor(std::size_t slot, const std::string& avoid) const {
  if (!is_list()) return {.target = text_};
  std::vector<Route> singles;
  for (const std::string& entry : entries_) {
    for (const std::string& address : Resolve(entry)) {
      singles.push_back({AsIpv6(address), entry, address});
    }
  }
  if (singles.empty()) {
    throw Error(Reason::kUnavailable,
                std::format("cannot reach a server at {}: no name resolves", Printable(text_)),
                fields::kAddress);
  }
  std::ranges::rotate(singles, std::next(singles.begin(), (offset_ + slot) % singles.size()));
  const std::string preferred = singles.front().preferred;
  std::ranges::stable_partition(singles, [&](const Route& one) { return one.preferred != avoid; });
  Route route{"ipv6:" + singles.front().target, singles.front().authority, preferred};
  for (std::size_t i = 1; i < singles.size(); ++i) route.target += ',' + singles[i].target;
  return route;
}

std::string PeerAddress(const std::string& peer) {
  return absl::StrReplaceAll(peer.substr(peer.find(':') + 1),
                             {{"%5B", "["}, {"%5D", "]"}, {"%25", "%"}});
}

}  // namespace sluice::client
