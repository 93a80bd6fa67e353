#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/cli/files.h"
#include "client/cli/report/outcome.h"
#include "client/cli/storage/entry.h"
#include "sluice/bytes.h"

namespace sluice::cli {

// An input, and where one of its results goes.
struct Route {
  std::filesystem::path input;
  std::filesystem::path output;
};

// What goes beside a result.
struct SideCarCopy {
  std::filesystem::path source;
  std::filesystem::path path;
  std::vector<std::byte> bytes;
};

// A result that is written from start to end. Without Commit, it leaves nothing behind. Both
// methods throw a FileError.
class OutputStream {
 public:
  virtual ~OutputStream() = default;

  virtual void Write(std::span<const std::byte> bytes) = 0;
  // Takes the outcome as Sink::Write does.
  virtual void Commit(Outcome& outcome) = 0;
};

// The place of one Output's results: the local file system, or a bucket. A result appears there
// whole or not at all. Every method throws a FileError. Thread-safe, except for Claim.
class Sink {
 public:
  // Gets each outcome when it is final, on any thread.
  using Done = std::function<void(const Outcome&)>;

  enum class Existing { kNone, kDamaged, kOfOtherRecipe, kWhole };

  virtual ~Sink() = default;

  // The path for this input's result. Throws kNameTaken where an earlier input has claimed it, or
  // where writing there would add an input.
  virtual std::filesystem::path Claim(const Entry& input) = 0;
  // Throws kNameTaken where the result would replace what the run reads.
  virtual void CheckIsNoInput(const Route& route) = 0;
  // Likewise for what may be an original. Each way of writing checks this itself.
  virtual void CheckIsNoOriginal(const Route& route) = 0;
  // One of the originals that the run does not read, as they lie among its results.
  virtual std::optional<std::filesystem::path> FindUnreadOriginal() = 0;
  // What an earlier run has left, for --skip-existing.
  virtual Existing Find(const Route& route) = 0;

  // Unless it throws, this takes `outcome` and hands it to the sink's Done once the result is safe.
  // The side-cars appear first. It blocks while the place is far behind.
  virtual void Write(const Route& route, Bytes bytes, std::vector<SideCarCopy> side_cars,
                     Outcome& outcome) = 0;

  // A file for a result that is written in any order, and the Write for that file.
  virtual std::unique_ptr<AtomicFile> Begin(const Route& route, Outcome& outcome) = 0;
  virtual void WriteBegun(const Route& route, std::unique_ptr<AtomicFile> file,
                          std::vector<SideCarCopy> side_cars, Outcome& outcome) = 0;

  virtual std::unique_ptr<OutputStream> Open(const Route& route) = 0;

  // Returns when Done has had every outcome. It is not ok for a failure that concerns no one
  // result.
  [[nodiscard]] virtual Status Finish() = 0;
};

}  // namespace sluice::cli
