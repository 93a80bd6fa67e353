#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "client/cli/filter/chooser.h"
#include "client/cli/filter/member_batches.h"
#include "client/cli/filter/work.h"
#include "client/cli/storage/tar/tar_reader.h"

namespace sluice::cli {

// The tars of a run: it takes apart those among the inputs, and gives results their places in those
// among the outputs. It borrows what it is given. Thread-safe, but where the command packs, one
// input must follow another.
class TarFlow {
 public:
  struct Listener {
    std::function<void(Work, Loaded)>
        loaded;  // A member to filter, whose results have their places.
    Sink::Done failed;
  };

  TarFlow(const FilterCommand& command, Inputs& inputs, Sinks& sinks, Chooser& chooser,
          WarningLog& warnings, Listener listener);

  // Gives an image's results their places, where they are packed.
  void Place(Work& image);

  // Goes through a tar. Members past `max_bytes` fail.
  void Unpack(const Work& tar, std::uint64_t max_bytes, const Allocator& allocate);

  // For a cause that keeps some inputs from being seen.
  void AbandonPacks(const Outcome& cause);

  // Call this after the last input.
  void Close();

 private:
  using Tars = std::vector<std::shared_ptr<OrderedTar>>;  // For each of a Work's items.

  std::shared_ptr<OrderedTar> Begin(int index, Route route);
  void UnpackInto(const Tars& results, const Work& tar, std::uint64_t max_bytes,
                  const Allocator& allocate, MemberBatches& batches);
  Work PlaceMember(const Tars& results, const Work& tar, const TarHeader& header);
  void CopyMember(const Tars& results, const Work& tar, const TarHeader& header, TarReader& reader);
  void NoteMatches(const std::string& name);
  void WarnIfPicture(const Entry& member, std::span<const std::byte> start);
  bool Claim(OrderedTar& result, const std::string& tar, const Entry& member,
             const std::string& name) const;

  const FilterCommand& command_;
  const std::vector<const Output*> outputs_;
  Inputs& inputs_;
  Sinks& sinks_;
  Chooser& chooser_;
  WarningLog& warnings_;
  const Listener listener_;
  Tars packs_;                              // For each output, and null for one that is not a tar.
  std::vector<std::atomic<bool>> matched_;  // For each pattern of --members.
  std::atomic<bool> unpacked_ = false;
};

}  // namespace sluice::cli
