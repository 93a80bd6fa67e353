#pragma once

#include <sys/types.h>

#include <list>
#include <string>
#include <thread>

#include "common/base/descriptor.h"
#include "server/rpc/regions.h"

namespace sluice::server {

// The socket on which clients offer regions, from its making to its end. Each region stays in
// `regions` while its connection is open. One thread serves all peers, and waits for none.
class MemorySocket {
 public:
  // Replaces a socket that is at `path`. Throws kUnavailable where it cannot listen.
  MemorySocket(std::string path, Regions& regions);
  ~MemorySocket();

 private:
  struct Peer {
    Descriptor socket;
    std::string token;  // Empty until it has made its offer.
  };

  void Serve();
  void Accept();
  // Returns whether the connection stays open.
  bool AnswerOffer(Peer& peer);

  const std::string path_;
  Regions& regions_;
  Descriptor listener_;
  Descriptor stop_;
  ino_t inode_ = 0;
  std::list<Peer> peers_;  // Oldest first.
  std::thread thread_;
};

}  // namespace sluice::server
