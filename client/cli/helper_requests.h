#pragma once

#include <vector>

#include "client/cli/server_link.h"
#include "common/filters/kernel_file.h"

namespace sluice::cli {

// Sends one image through a job that has no other, and waits for its result. Throws the image's
// failure, or kUnavailable, also where `deadline` or an interrupt has cancelled the job.
Result FilterOne(Job& job, Input input, Clock::time_point deadline = Clock::time_point::max());

// Has the server decode a file, and returns its samples unscaled. Throws as FilterOne does, and
// kFormatCannotHold for a stack, unless that is to be a `volume`.
FloatImage DecodeAsFloats(Job& job, std::vector<std::byte> file, bool volume = false);

// Asks the server for what a command needs beside its main work, such as a decoded kernel file or a
// reference result, since the client has no codecs or filters. Requests run one at a time and on
// the CPU. Each method throws the image's failure, or kUnavailable.
class HelperRequests {
 public:
  explicit HelperRequests(const ServerLink& server);

  Result Filter(Input input, Recipe recipe);
  Result Convert(Input input, const Encoding& encoding);
  FloatImage Decode(std::vector<std::byte> file, bool volume = false) {
    return DecodeAsFloats(job_, std::move(file), volume);
  }

 private:
  Job job_;
};

}  // namespace sluice::cli
