#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/filters/chain.h"
#include "native/loader/files.h"
#include "sluice/array.h"

namespace sluice::native {

struct LoaderSettings {
  std::optional<int> device;  // Unset: the host.
  bool planar = false;
  double max_megapixels = 0;
};

struct LoadedBatch {
  std::shared_ptr<void> memory;
  ArrayView images;  // The results of the files that have not failed, in order.
  std::vector<std::vector<std::string>> warnings;  // For each file.
};

// Decodes files, turns them upright, filters them and stacks their results. Thread-safe.
class Loader {
 public:
  // Throws for wrong steps or options, or for a GPU that cannot be used.
  Loader(std::vector<Step> steps, Options options, LoaderSettings settings);

  // `own_steps` is empty, or has the steps of each file. A file that fails gets a status, as does
  // one whose result differs in shape from most. Only what is no file's fault is thrown. It returns
  // when the images are written.
  LoadedBatch Load(std::span<File> files, const std::vector<std::vector<Step>>& own_steps) const;

 private:
  std::shared_ptr<const Chain> chain_;
  LoaderSettings settings_;
};

}  // namespace sluice::native
