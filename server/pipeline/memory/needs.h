#pragma once

#include <cstddef>
#include <optional>

#include "server/pipeline/task.h"

// How much memory a task needs, and how that is divided once it has it.
namespace sluice::server {

// In bytes, and in the order in which Admission takes them. What is unset is not taken.
struct Needs {
  std::optional<std::size_t> file;
  std::optional<std::size_t> quota;  // Of its stream.
  std::optional<std::size_t> host;
  std::optional<std::size_t> device;
  std::optional<std::size_t> lane;
  // What `host` would be if all its pixels lay there. The limit on an image applies to this, so
  // that the limit does not depend on the image's route.
  std::size_t wherever = 0;

  bool operator==(const Needs&) const = default;
};

// What an image's tasks need to go on, from `first` to before `end`: the file's bytes before they
// are planned, all else after, and a token share of the quota for each that has failed. It depends
// on nothing but its arguments.
Needs NeedsOf(const ImageTask& first, std::size_t stream_quota_bytes,
              const ImageTask* end = nullptr);

// Points the planes of an image's planned tasks into the first one's reservation, or into the
// shared region.
void AssignBuffers(ImageTask& first);

// For pixels that a device's codec declined: gives them memory on the host, and copies nothing.
void SpillInputToHost(ImageTask& task);
void SpillOutputToHost(ImageTask& task);

}  // namespace sluice::server
