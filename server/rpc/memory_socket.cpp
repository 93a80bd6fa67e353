#include "server/rpc/memory_socket.h"

#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <format>
#include <optional>
#include <vector>

#include "common/base/text.h"
#include "proto/transport.h"
#include "sluice/status.h"

namespace sluice::server {
namespace {

// Together far fewer than the usual limit of 1,024 descriptors.
constexpr int kMaxRegions = 256;
constexpr int kMaxSilentPeers = 64;
constexpr std::chrono::milliseconds kPauseWithoutDescriptors{100};

// Zero unless a socket is there.
ino_t SocketInode(const std::string& path) {
  struct stat file{};
  return lstat(path.c_str(), &file) == 0 && S_ISSOCK(file.st_mode) ? file.st_ino : 0;
}

// The file that a peer offers, or nothing if it has left. Throws for any other packet.
std::optional<Descriptor> ReceiveOffer(int socket) {
  std::array<char, wire::kOffer.size() + 1> text{};
  iovec part{text.data(), text.size()};
  // The kernel closes the descriptors that do not fit.
  alignas(cmsghdr) std::array<char, CMSG_SPACE(2 * sizeof(int))> control{};
  msghdr packet{.msg_iov = &part,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = control.size()};
  const ssize_t length = recvmsg(socket, &packet, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (length < 0) return std::nullopt;

  std::vector<Descriptor> files;
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&packet); rights && rights->cmsg_type == SCM_RIGHTS) {
    std::vector<int> numbers((rights->cmsg_len - CMSG_LEN(0)) / sizeof(int));
    std::memcpy(numbers.data(), CMSG_DATA(rights), numbers.size() * sizeof(int));
    for (const int number : numbers) files.emplace_back(number);
  }
  if (length == 0) return std::nullopt;
  if (std::string_view(text.data(), length) != wire::kOffer) {
    throw Error(Reason::kBadRequest, std::format("the packet is not '{}'", wire::kOffer));
  }
  if (files.size() != 1) throw Error(Reason::kBadRequest, "an offer needs exactly one descriptor");
  return std::move(files.front());
}

void Say(int socket, const std::string& answer) {
  send(socket, answer.data(), answer.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
}

}  // namespace

MemorySocket::MemorySocket(std::string path, Regions& regions)
    : path_(std::move(path)),
      regions_(regions),
      listener_(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)),
      stop_(eventfd(0, EFD_CLOEXEC)) {
  const auto address = wire::SocketAddress(path_);
  if (SocketInode(path_) != 0) unlink(path_.c_str());
  if (!address || !listener_.valid() || !stop_.valid() ||
      bind(listener_.get(), reinterpret_cast<const sockaddr*>(&*address), sizeof *address) != 0 ||
      listen(listener_.get(), SOMAXCONN) != 0) {
    const char* cause = std::strerror(address ? errno : ENAMETOOLONG);
    throw Error(Reason::kUnavailable,
                std::format("cannot listen on {} for --shared-mib: {}", Printable(path_), cause));
  }
  inode_ = SocketInode(path_);
  thread_ = std::thread([this] { Serve(); });
}

MemorySocket::~MemorySocket() {
  eventfd_write(stop_.get(), 1);
  thread_.join();
  // A successor may have taken the path while this server drained.
  if (SocketInode(path_) == inode_) unlink(path_.c_str());
}

void MemorySocket::Serve() {
  while (true) {
    std::vector<pollfd> watched{{stop_.get(), POLLIN}, {listener_.get(), POLLIN}};
    for (const Peer& peer : peers_) watched.push_back({peer.socket.get(), POLLIN});
    if (poll(watched.data(), watched.size(), -1) < 0) continue;
    if (watched[0].revents != 0) return;

    // Oldest first, so that a region that has just been dropped makes room for its successor.
    auto events = watched.begin() + 2;
    for (auto peer = peers_.begin(); peer != peers_.end(); ++events) {
      if (events->revents == 0 || (peer->token.empty() && AnswerOffer(*peer))) {
        ++peer;
      } else {
        regions_.Remove(peer->token);
        peer = peers_.erase(peer);
      }
    }
    if (watched[1].revents != 0) Accept();
  }
}

void MemorySocket::Accept() {
  Descriptor socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!socket.valid()) return std::this_thread::sleep_for(kPauseWithoutDescriptors);
  const auto silent = [](const Peer& peer) { return peer.token.empty(); };
  if (std::ranges::count_if(peers_, silent) >= kMaxSilentPeers) {
    peers_.erase(std::ranges::find_if(peers_, silent));
  }
  peers_.push_back({std::move(socket)});
}

bool MemorySocket::AnswerOffer(Peer& peer) {
  try {
    const std::optional<Descriptor> file = ReceiveOffer(peer.socket.get());
    if (!file) return false;
    const auto shares = [](const Peer& other) { return !other.token.empty(); };
    if (std::ranges::count_if(peers_, shares) >= kMaxRegions) {
      throw Error(Reason::kTooLarge, std::format("the server has {} regions already", kMaxRegions));
    }
    peer.token = regions_.Add(file->get());
  } catch (const std::exception& error) {
    spdlog::info("refused a shared region: {}", error.what());
    Say(peer.socket.get(), std::format("{} {}", wire::kOfferRefused, error.what()));
    return false;
  }
  Say(peer.socket.get(),
      std::format("{} {} {}", wire::kOfferTaken, regions_.instance(), peer.token));
  return true;
}

}  // namespace sluice::server
