#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <latch>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "client/backlog.h"
#include "client/connection.h"
#include "client/shared_memory/shared_memory.h"
#include "proto/revision.h"
#include "sluice/v1/sluice.grpc.pb.h"

namespace sluice::client {

// Throws kBadStep where the server could not parse a message with these parts, as that would end
// the whole stream.
void CheckSendable(const RecipeOverride& parts);
void CheckSendable(const Recipe& recipe);

// One Filter call on a connection of its own, and the table of its unanswered images. A thread of
// its own hands each result to the backlog, and when the call ends, the images that got none.
class Stream {
 public:
  // Returns once the server has accepted `recipe`. Throws as Connector::Throw does, and kBadRequest
  // where the server would ignore a setting.
  Stream(const Connector& connector, const Route& route, const Recipe& recipe, Backlog& backlog,
         SharedMemory& shared_memory);
  // Waits for the call to end.
  ~Stream();

  // The IP:PORT that it reached, where there is a list of servers.
  [[nodiscard]] const std::string& server() const { return server_; }

  // Sends `first`, and then images from the backlog, until the stream is to be replaced. It takes
  // no image while `max_unanswered` are awaiting results. Call it once.
  void SendUntilRetired(std::optional<PendingImage> first, std::chrono::milliseconds lifetime,
                        std::optional<std::size_t> max_unanswered);

  // Any thread may call this method and the next.
  std::size_t unanswered();
  // Takes and sends the image if that cannot block: it needs only a short header, and no other
  // image is being sent.
  bool TrySend(PendingImage& image);

 private:
  struct Sent {
    PendingImage image;
    SharedPlaces places;
    // Its parts are handed on together, so that a lost stream cannot give any twice.
    Result result;
    std::vector<std::uint32_t> awaited;
    std::optional<std::size_t> bytes_in_room{};
  };

  // Starts the call and waits for `accepted`. Returns the server's sharing_instance.
  std::string Open(const Connector& connector, const Recipe& recipe);
  void SendReferences(const Recipe& recipe);
  [[nodiscard]] Status TooOldFor(const wire::NewSetting& setting) const;
  void Cancel();
  bool AwaitFewerThan(std::size_t max_unanswered, Clock::time_point deadline);
  bool Send(PendingImage image);
  bool Write(PendingImage image, SharedPlaces places);  // With write_mutex_ held.
  void HalfClose();
  void Receive();
  void ReadResults();
  void Answer(const v1::Result& answer, Bytes chunks);
  // Adds a part to its image, and takes that once it has all.
  std::optional<Sent> Collect(const v1::Result& answer, Result part);

  Backlog& backlog_;
  SharedMemory& shared_memory_;
  std::shared_ptr<const Registration> registration_;  // Null: every image goes as chunks.
  const std::string address_;
  std::string server_;
  const Connection connection_;
  const std::unique_ptr<v1::FilterService::Stub> stub_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::FilterRequest, v1::FilterResponse>> call_;
  std::uint32_t revision_ = 0;
  std::uint64_t generation_ = 0;
  std::stop_source retire_;
  std::stop_callback<std::function<void()>> cancel_with_job_;
  std::latch half_closed_{1};

  std::mutex write_mutex_;
  bool sending_ = true;

  std::mutex mutex_;
  std::condition_variable_any answered_;
  std::uint64_t next_id_ = 0;
  std::map<std::uint64_t, Sent> unanswered_;

  std::jthread receiver_;
};

}  // namespace sluice::client
