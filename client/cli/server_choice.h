#pragma once

#include "sluice/client.h"

namespace sluice::cli {

// Which server a command uses, and how. Without an address it starts a private server, to which
// none of these settings apply.
struct ServerChoice {
  ClientOptions client{.address = ""};
  double retry_seconds = 30;

  [[nodiscard]] bool named() const { return !client.address.empty(); }
};

}  // namespace sluice::cli
