#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <thread>
#include <vector>

#include "common/base/descriptor.h"

namespace sluice::cli {

// A sluice-server of this program's own, on a Unix socket that no other user can reach. It logs to
// this program's stderr. Make it on the main thread: Linux kills the server when the thread that
// started it ends, however that happens.
class PrivateServer {
 public:
  // Returns once it listens. Throws kUnavailable.
  explicit PrivateServer(const std::vector<std::string>& flags = {});
  PrivateServer(const PrivateServer&) = delete;
  PrivateServer& operator=(const PrivateServer&) = delete;
  ~PrivateServer();

  [[nodiscard]] std::string address() const { return "unix:" + socket_.string(); }

 private:
  void AwaitListening();
  void Stop();

  std::filesystem::path socket_;
  pid_t process_ = -1;
  Descriptor log_{-1};
  std::jthread relay_;  // Of the log.
};

}  // namespace sluice::cli
