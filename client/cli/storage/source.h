#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "client/cli/files.h"
#include "client/cli/report/outcome.h"
#include "client/cli/storage/entry.h"
#include "sluice/bytes.h"

namespace sluice::cli {

// One input's bytes from start to end.
class InputStream {
 public:
  virtual ~InputStream() = default;

  // The next ones, which last until the next call. Empty at the end. Throws a FileError.
  virtual std::span<const std::byte> Next() = 0;
};

// What reading one input gave.
struct Loaded {
  Bytes bytes;  // In one piece.
  Duration time{};
  std::exception_ptr failure;  // A FileError, or kTooLarge.
};

// A place that holds inputs: the local file system, or buckets. Thread-safe.
class Source {
 public:
  using Receiver = std::function<void(Loaded)>;

  virtual ~Source() = default;

  // What the patterns choose of one input from the command line.
  virtual Entries List(const std::filesystem::path& input) = 0;

  // Reads an input of up to `max_bytes`. `receiver` gets it at once, or later on another thread,
  // and may block. This blocks while too many others are on their way.
  virtual void Read(const Entry& input, std::uint64_t max_bytes, const Allocator& allocate,
                    Receiver receiver) = 0;
  // Returns when every receiver has.
  virtual void Finish() = 0;

  virtual std::unique_ptr<InputStream> Open(const std::filesystem::path& input) = 0;

  // Whether there is a side-car at this path, beside an input that has been listed.
  virtual bool HasSideCar(const std::filesystem::path& path) = 0;
};

// All of a stream. Throws kTooLarge past `max_bytes`.
inline std::vector<std::byte> ReadAll(InputStream& stream, std::uint64_t max_bytes) {
  std::vector<std::byte> all;
  for (std::span<const std::byte> part; !(part = stream.Next()).empty();) {
    CheckFileSize(all.size() + part.size(), max_bytes);
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

}  // namespace sluice::cli
