#pragma once

#include <cstddef>
#include <span>

namespace sluice::codecs {

// How the rows of a strip or a tile were prepared for their compression.
struct TiffRows {
  std::size_t row_bytes = 0;
  int samples = 1;       // Of a pixel.
  int sample_bytes = 1;  // One for samples that are packed.
  int predictor = 1;     // As TIFF numbers it.
  bool swapped = false;  // The file's byte order is not the host's.
};

// Turns whole decompressed rows into samples in the host's byte order.
void UndoTiffPredictor(const TiffRows& rows, std::span<std::byte> block);

// Replaces each integer of one, two or four bytes by its difference from the one to its left.
void ApplyTiffPredictor(const TiffRows& rows, std::span<std::byte> block);

}  // namespace sluice::codecs
