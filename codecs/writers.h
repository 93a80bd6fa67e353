#pragma once

#include <cstdint>
#include <vector>

#include "codecs/codecs.h"

// Each writer is given only the pixels and metadata that its format holds. It may overwrite them.
namespace sluice::codecs {

std::vector<std::uint8_t> WriteWithOpenCv(ImageView pixels, const Metadata& metadata,
                                          const EncodeOptions& options);

// OpenCV cannot write grey with alpha, nor sides of over a million pixels.
std::vector<std::uint8_t> WritePng(ImageView pixels, const Metadata& metadata,
                                   const EncodeOptions& options);

// OpenCV cannot write grey with alpha, nor a profile.
std::vector<std::uint8_t> WriteTiff(ImageView pixels, const Metadata& metadata,
                                    const EncodeOptions& options);

}  // namespace sluice::codecs
