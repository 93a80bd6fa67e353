#pragma once

#include <string_view>

#include "codecs/metadata/metadata.h"

// What the targets for metadata do to a picture of 100 x 80 RGB pixels.
namespace sluice::fuzz {

struct MetadataJob {
  codecs::PageChange change;
  Format format = Format::kPng;
  int orientation = 1;
};

// The input's own bytes choose it.
MetadataJob JobFor(std::string_view input);

// Requires each warning to be printable, and to give its cause.
codecs::Metadata AfterJob(codecs::Metadata metadata, const MetadataJob& job);

}  // namespace sluice::fuzz
