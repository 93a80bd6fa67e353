#pragma once

#include <absl/container/flat_hash_map.h>

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "client/cli/storage/sink.h"
#include "client/cli/storage/tar/tar_writer.h"

namespace sluice::cli {

// A tar among the results. Its members get their places in order, and their bytes in any order.
// Whichever thread fills the first open place writes all that is ready. Thread-safe.
class OrderedTar {
 public:
  using Place = std::uint64_t;

  // `failed` gets the tar's outcome if it is not written, and the sink's Done if it is. `stopped`
  // says that open places may never be filled. It borrows the sink.
  OrderedTar(Sink& sink, Route route, Sink::Done failed, std::function<bool()> stopped);

  [[nodiscard]] const Route& route() const { return route_; }
  [[nodiscard]] bool has_failed();

  // Gives a name to the result of that tar's member. Throws kNameTaken if another of its members
  // has it. Returns false if one from elsewhere has, which shards often do.
  [[nodiscard]] bool Claim(const std::string& name, const std::string& tar,
                           const std::string& member);

  // A place for a result. It blocks while much waits behind an open one. Put or LeaveOut must
  // follow.
  Place Reserve(TarHeader header);
  void Put(Place place, Bytes bytes, std::vector<SideCarCopy> side_cars);
  void LeaveOut(Place place);

  // Adds a member as it is: its header with its first bytes, and then the rest without one.
  void Copy(std::optional<TarHeader> header, std::vector<std::byte> bytes);

  // The tar is not to be written, for this cause.
  void Abandon(const Outcome& cause);
  // No more members will come. A tar without an input of its own is not written if it has none.
  void Close();

 private:
  using Origin = std::pair<std::size_t, std::size_t>;  // Hashes of a tar and a member.

  struct Slot {
    std::optional<TarHeader> header;
    Bytes bytes;
    std::vector<SideCarCopy> side_cars;
    bool ready = false;
  };

  Place Add(Slot slot, std::unique_lock<std::mutex>& lock);
  void Advance(std::unique_lock<std::mutex>& lock);
  void Open();
  void Write(const Slot& slot);
  void End();

  Sink& sink_;
  const Route route_;
  const Sink::Done failed_;
  const std::function<bool()> stopped_;
  std::unique_ptr<TarWriter> writer_;  // Of the thread that is writing.

  std::mutex mutex_;
  std::condition_variable written_;
  std::deque<Slot> slots_;
  Place first_ = 0;
  std::uint64_t held_bytes_ = 0;
  absl::flat_hash_map<std::size_t, Origin> names_;  // By the hash of a name.
  TarCounts counts_;
  std::optional<Outcome> failure_;
  bool writing_ = false;
  bool closed_ = false;
  bool ended_ = false;
};

}  // namespace sluice::cli
