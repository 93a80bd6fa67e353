#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sluice/image.h"
#include "sluice/status.h"

namespace sluice::native {

// One input of a batch.
struct File {
  std::optional<std::string> path;  // Unset: `bytes` are given, and borrowed.
  std::span<const std::byte> bytes;
  std::shared_ptr<std::byte[]> contents;  // What was read from the path.
  Status status;
};

// Reads each that has a path and is not yet read. One that cannot be gets a status.
void ReadFiles(std::span<File> files);

// Reads them, and gives each one's shape as it is displayed. One that has none gets a status.
std::vector<Shape> DisplayedShapes(std::span<File> files);

// Calls `body` for each file that has not failed, in parallel, and makes what it throws that file's
// status.
void ForEachGoodFile(std::span<File> files, const std::function<void(std::size_t)>& body);

}  // namespace sluice::native
