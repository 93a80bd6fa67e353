#pragma once

#include "codecs/pieces.h"

namespace sluice::codecs {

// For a format that is only written whole: it gathers the pieces in memory, and encodes them at the
// end. So a thumbnail or a projection of a vast file may be a JPEG. As BeginPieces, but null for a
// result that is too large for that, or whose pixels would have to be turned.
std::unique_ptr<PieceWriter> BeginGathering(std::span<const ResultPage> pages,
                                            const EncodeOptions& options, FileStore& store);

}  // namespace sluice::codecs
