#pragma once

#include <memory>
#include <span>

#include "codecs/pieces.h"

namespace sluice::codecs {

// As OpenPieces. Where other units are copied, the metadata points into the file, which must then
// last until the result is finished.
std::unique_ptr<PieceReader> OpenFitsPieces(std::span<const std::byte> file, const FileInfo& info);

}  // namespace sluice::codecs
