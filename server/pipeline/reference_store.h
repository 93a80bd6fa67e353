#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/filters/chain.h"
#include "server/pipeline/limits.h"
#include "server/pipeline/memory/budget.h"

namespace sluice::server {

// The references of the recipes in use, and the chains that were built of them. Every stream of a
// job sends the same ones, so each is held once, for as long as a stream or a task needs it.
// Thread-safe.
class ReferenceStore {
 public:
  using File = std::shared_ptr<const std::string>;

  // Receives one file. That takes no memory for as long as its bytes are those of a file in the
  // store.
  class Upload {
   public:
    // Throws kBadStep for a file that is too large.
    Upload(ReferenceStore& store, std::uint64_t length);

    [[nodiscard]] std::uint64_t missing_bytes() const { return length_ - received_; }
    // Takes at most missing_bytes. Throws as Count does.
    void Append(std::string_view bytes);
    // Once no bytes are missing.
    File Finish() &&;

   private:
    ReferenceStore* store_;
    std::uint64_t length_;
    std::uint64_t received_ = 0;
    std::vector<File> same_so_far_;
    std::shared_ptr<std::string> own_;  // Once there are none of those.
  };

  // A chain, and the steps and options that it was asked for with.
  struct Built {
    std::vector<Step> steps;
    Options options;
    std::shared_ptr<const Chain> chain;
    std::size_t bytes = 0;
  };

  ReferenceStore(std::size_t capacity, const Limits& limits)
      : budget_(Budget::Quota(capacity)), limits_(limits) {}

  [[nodiscard]] const Budget& budget() const { return *budget_; }

  // Counts `more` bytes for one who holds `held` already. It cannot wait, as other streams may keep
  // theirs for ever. So it throws kOutOfMemory, or kBadStep where no later time would do.
  [[nodiscard]] Lease Count(std::size_t more, std::size_t held) const;

  // Throws kBadStep where no recipe's references may take that much.
  void CheckFits(std::size_t bytes) const;

  // The store's file of the same bytes.
  File Keep(const File& file);

  // A ReferenceDecoder, for one who holds `held` bytes. The caller counts what it returns.
  [[nodiscard]] ReferenceImage Decode(std::string_view file, std::size_t held) const;

  // What was built of these, whose files are the store's. Null where no such chain is in use.
  std::shared_ptr<const Built> Find(const std::vector<Step>& steps, const Options& options);
  // Returns `built`, or its equal if that was added meanwhile.
  std::shared_ptr<const Built> Add(std::shared_ptr<const Built> built);

 private:
  std::vector<File> FilesOfLength(std::uint64_t length);

  std::shared_ptr<Budget> budget_;
  Limits limits_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<const std::string>> files_;
  std::vector<std::weak_ptr<const Built>> chains_;
};

}  // namespace sluice::server
