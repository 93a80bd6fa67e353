#pragma once

#include <memory>
#include <span>

#include "codecs/pieces.h"

namespace sluice::codecs {

// As FormatReader::open_pieces.
std::unique_ptr<PieceReader> OpenTiffPieces(std::span<const std::byte> file, const FileInfo& info);

}  // namespace sluice::codecs
