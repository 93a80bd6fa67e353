#pragma once

#include "sluice/client.h"

namespace sluice::cli {

// Which server a command uses, and how. None of it applies to a private server.
struct ServerChoice {
  ClientOptions client{.address = ""};
  double retry_seconds = 30;

  [[nodiscard]] bool named() const { return !client.address.empty(); }
};

}  // namespace sluice::cli
