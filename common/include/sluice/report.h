#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sluice/image.h"
#include "sluice/status.h"

// What a server says of an image. sluice/v1/sluice.proto explains each field.
namespace sluice {

using Clock = std::chrono::steady_clock;

// The numbers are those on the wire.
enum class Stage {
  kReceive = 1,
  kWait = 2,
  kDecode = 3,
  kQueue = 4,
  kUpload = 5,
  kKernel = 6,
  kDownload = 7,
  kEncode = 8,
  kSend = 9,
};

struct Span {
  Stage stage = Stage::kReceive;
  Clock::time_point start;  // On the server's clock.
  std::chrono::nanoseconds duration{};
  std::optional<int> lane;
  std::optional<int> device;
};

// Takes a position in a result to the same one in its input. sluice/v1/sluice.proto says how.
struct Placement {
  double scale_x = 1;
  double scale_y = 1;
  double offset_x = 0;
  double offset_y = 0;
  bool moved = false;
  bool exchanged = false;
};

struct Report {
  std::uint64_t id = 0;
  Status status;
  Format format = Format::kRaw;
  Shape shape;  // Of the first page.
  int pages = 1;
  std::vector<std::string> warnings;
  std::vector<std::string> implementations;  // One for each step.
  int batch_size = 0;
  std::vector<Span> spans;
  std::optional<Placement> placement{};  // Unset from release 0.1.
};

}  // namespace sluice
