#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "client/cli/blocks/mapped_file.h"
#include "codecs/planning/volumes.h"
#include "common/filters/chain.h"

namespace sluice::cli {

// A file that may have to go in blocks, as the server's intake would probe and plan it.
struct LargeFile {
  // Throws what the server would.
  LargeFile(const std::filesystem::path& path, std::shared_ptr<const Chain> steps,
            const Encoding& asked);

  MappedFile file;
  std::shared_ptr<const Chain> chain;
  codecs::FileInfo info;
  codecs::EncodeOptions encoding;
  std::vector<codecs::Volume> units;
  std::vector<std::shared_ptr<const Plan>> plans;  // For each of those.
};

}  // namespace sluice::cli
