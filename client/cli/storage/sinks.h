#pragma once

#include <deque>
#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "client/cli/filter/settings.h"
#include "client/cli/storage/inputs.h"
#include "client/cli/storage/local/committer.h"
#include "client/cli/storage/local/destination.h"
#include "client/cli/storage/sink.h"

namespace sluice::cli {

// A sink for each of a command's outputs, by the numbers of FilterCommand::outputs.
class Sinks {
 public:
  // Makes the output folders, except in a dry run. Throws where an output, the timings, the trace
  // or the preview may not be written.
  Sinks(const FilterCommand& command, Inputs& inputs, const Sink::Done& done);

  Sink& operator[](std::size_t index) const { return *sinks_[index]; }
  [[nodiscard]] std::size_t size() const { return sinks_.size(); }

  // What is known of the local output folders.
  [[nodiscard]] const std::deque<Destination>& destinations() const { return destinations_; }

  // As Sink::Finish, with the first failure.
  [[nodiscard]] Status Finish();

 private:
  std::deque<Destination> destinations_;
  std::unique_ptr<Committer> committer_;  // One for all, as a sync serves a whole file system.
  std::vector<std::unique_ptr<Sink>> sinks_;
};

}  // namespace sluice::cli
