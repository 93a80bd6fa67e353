#pragma once

#include "client/cli/server_link.h"

namespace sluice::cli {

// Work that is not timed, an image at a time and with `--impl cpu`. The client has no codecs and no
// filters, so it borrows the server's. Each method throws the image's failure, or kUnavailable.
class SideJob {
 public:
  explicit SideJob(const ServerLink& server);

  Result Filter(Input input, Recipe recipe);
  Result Convert(Input input, const Encoding& encoding);

 private:
  Job job_;
};

}  // namespace sluice::cli
