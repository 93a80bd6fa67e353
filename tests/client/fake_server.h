#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sluice/recipe.h"

namespace sluice {

// An image as it reached the fake server.
struct Arrival {
  int stream = 0;  // Streams are numbered from 0 as they open.
  std::string peer;
  std::string bytes;
  std::optional<Shape> raw;
  RecipeOverride recipe;
  std::optional<std::uint64_t> room_offset;
};

enum class Reaction {
  kEcho,
  kEchoMebibyte,  // A large result for a small image.
  kFailImage,
  kRunOutOfMemory,
  kFaultDevice,
  kIgnore,
  kDrainThenEcho,
  kBreakStream,
  kBreakMidResult,
  kAnswerUnknownId,
  kSendTooMuch,
  kOverfillResultBuffer,
};

// A server on a loopback port that treats each image as its script says, after it has sent any
// extra results. It refuses a recipe whose first step is `bad`, and never answers one whose first
// step is `mute`. It is of revision 0 for the step `old`. At a unix: address it takes shared
// regions, but does not look into them.
class FakeServer {
 public:
  using Script = std::function<Reaction(const Arrival&)>;

  // Streams call `script` at the same time. Without one, every image is echoed.
  explicit FakeServer(Script script = {}, const std::string& address = "127.0.0.1:0");
  // Cuts its connections.
  ~FakeServer();

  [[nodiscard]] std::string address() const;
  [[nodiscard]] std::vector<Arrival> arrivals() const;
  [[nodiscard]] int refused_streams() const;

  // Further streams end with RESOURCE_EXHAUSTED.
  void LimitStreams(int most);
  // Cancels every open stream, as a crash and an instant restart would.
  void Crash();
  void StopServing();

 private:
  class Service;
  std::unique_ptr<Service> service_;
};

}  // namespace sluice
