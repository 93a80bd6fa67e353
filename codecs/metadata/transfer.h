#pragma once

#include "codecs/codecs.h"

// Decides which of a page's metadata goes into its result, and brings that up to date.
namespace sluice::codecs {

struct Transferred {
  Metadata metadata;
  // Where this is not 1, the result cannot state its orientation. The caller must turn the pixels
  // upright from this one, and the metadata already describes them so.
  int turn_from = 1;
};

// Keeps what is true after `change`, is not stripped, and fits the format. Warns of the rest.
Transferred TransferMetadata(Metadata metadata, const PageChange& change,
                             const EncodeOptions& options, Warnings& warnings);

}  // namespace sluice::codecs
