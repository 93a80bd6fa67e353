#pragma once

#include <memory>
#include <vector>

#include "codecs/pieces.h"

namespace sluice::codecs {

// As FormatWriter::begin_pieces.
std::unique_ptr<PieceWriter> BeginTiffPieces(std::vector<Page> pages, const EncodeOptions& options,
                                             FileStore& store);

}  // namespace sluice::codecs
