#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "sluice/report.h"

namespace sluice::cli {

using Duration = std::chrono::nanoseconds;

// What became of one input.
struct Outcome {
  std::filesystem::path input;
  Report report;               // Its status is also that of the client's own failures.
  std::string client_failure;  // Their name, where no Reason fits.
  std::optional<Duration> read;
  std::optional<Duration> write;
  bool shared = false;  // As Result::shared.
  std::string server;   // As Result::server.

  // "ok", or the stable name of the failure.
  [[nodiscard]] std::string StatusName() const;

  // The time in each of StageNames(), where the image went through it.
  [[nodiscard]] std::vector<std::optional<Duration>> StageTimes() const;
};

// Upload, kernel and download, which a batch's images share. A large image has one span a band.
constexpr bool IsLaneStage(Stage stage) {
  return stage >= Stage::kUpload && stage <= Stage::kDownload;
}

// "read", the server's stages, "write".
const std::vector<std::string>& StageNames();

}  // namespace sluice::cli
