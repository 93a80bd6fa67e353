#pragma once

#include <vector>

#include "client/cli/server_link.h"
#include "common/filters/kernel_file.h"

namespace sluice::cli {

// The result of an image, through a job that has no other. Throws the image's failure, or
// kUnavailable, also where `deadline` or an interrupt has cancelled the job.
Result FilterOne(Job& job, Input input, Clock::time_point deadline = Clock::time_point::max());

// The numbers of an image file, as stored. Throws as FilterOne, kFormatCannotHold for a stack.
FloatImage DecodeAsFloats(Job& job, std::vector<std::byte> file);

// Work that is not timed, an image at a time and with `--impl cpu`. The client has no codecs and no
// filters, so it borrows the server's. Each method throws the image's failure, or kUnavailable.
class HelperRequests {
 public:
  explicit HelperRequests(const ServerLink& server);

  Result Filter(Input input, Recipe recipe);
  Result Convert(Input input, const Encoding& encoding);
  FloatImage Decode(std::vector<std::byte> file) { return DecodeAsFloats(job_, std::move(file)); }

 private:
  Job job_;
};

}  // namespace sluice::cli
