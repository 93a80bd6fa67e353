#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <span>
#include <string>

#include "common/base/descriptor.h"
#include "sluice/status.h"

namespace sluice {

// Its message leaves it to the caller to name the file.
class UnreadableFile : public Error {
 public:
  explicit UnreadableFile(const std::string& cause)
      : Error(Reason::kBadRequest, "cannot read it: " + cause) {}
};

// It does not block on a pipe or a device.
Descriptor OpenForReading(const std::filesystem::path& path);

// Reads a file into what `allocate` gives for its size, and returns the part that was filled.
// Throws UnreadableFile, also for a pipe or a device, or what `allocate` throws.
std::span<std::byte> ReadRegularFile(
    const std::filesystem::path& path,
    const std::function<std::span<std::byte>(std::size_t)>& allocate);

}  // namespace sluice
