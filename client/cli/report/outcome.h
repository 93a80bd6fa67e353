#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/file_error.h"
#include "sluice/report.h"

namespace sluice::cli {

using Duration = std::chrono::nanoseconds;

// What a tar was given to hold.
struct TarCounts {
  std::uint64_t results = 0;  // Each has had an outcome of its own, which is void if the tar fails.
  std::uint64_t copied = 0;
};

// What became of one result of an input, or of a whole tar.
struct Outcome {
  std::filesystem::path input;
  Report report;                        // Its status also holds a failure in the client.
  std::optional<FileFault> file_fault;  // Set where that failure was a FileError.
  std::optional<Duration> read;
  std::optional<Duration> write;
  bool shared = false;             // As Result::shared.
  std::string server;              // As Result::server.
  std::filesystem::path result{};  // Where it goes. Empty where it failed before it had a path.
  bool member = false;             // The input lies in a tar.
  std::optional<TarCounts> tar{};

  // Takes the exception that is being handled as the image's failure.
  void FailWithCurrentException();

  // "ok", or the stable name of the failure.
  [[nodiscard]] std::string StatusName() const;

  // The time in each of StageNames(), where the image went through it.
  [[nodiscard]] std::vector<std::optional<Duration>> StageTimes() const;
};

// Whether a stage is upload, kernel or download, which a batch's images share. A large image has
// one span of each for every strip of rows.
constexpr bool IsLaneStage(Stage stage) {
  return stage >= Stage::kUpload && stage <= Stage::kDownload;
}

// The names of all stages in order: "read", then the server's, then "write".
const std::vector<std::string>& StageNames();

}  // namespace sluice::cli
