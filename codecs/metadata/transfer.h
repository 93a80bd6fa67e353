#pragma once

#include "codecs/codecs.h"

// Decides which of a page's metadata goes into its result, and brings that up to date.
namespace sluice::codecs {

struct Transferred {
  Metadata metadata;
  // It describes upright pixels. That may be so though the change was not, where the EXIF was lost.
  bool upright = false;
};

// Whether a page's result is known to have no place for its orientation, and so must be upright.
bool LosesOrientation(const Metadata& metadata, const EncodeOptions& options);

// Keeps what is true after `change`, is not stripped, and fits the format. Warns of the rest.
Transferred TransferMetadata(Metadata metadata, const PageChange& change,
                             const EncodeOptions& options, Warnings& warnings);

}  // namespace sluice::codecs
