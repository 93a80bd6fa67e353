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

std::vector<std::uint8_t> WriteJpeg(ImageView pixels, const Metadata& metadata,
                                    const EncodeOptions& options);
std::vector<std::uint8_t> WriteBmp(ImageView pixels, const Metadata& metadata,
                                   const EncodeOptions& options);
std::vector<std::uint8_t> WritePnm(ImageView pixels, const Metadata& metadata,
                                   const EncodeOptions& options);
std::vector<std::uint8_t> WriteFits(ImageView pixels, const Metadata& metadata,
                                    const EncodeOptions& options);
std::vector<std::uint8_t> WriteNpy(ImageView pixels, const Metadata& metadata,
                                   const EncodeOptions& options);
std::vector<std::uint8_t> WriteTiff(ImageView pixels, const Metadata& metadata,
                                    const EncodeOptions& options);
std::vector<std::uint8_t> WriteTiffPages(std::span<const Page> pages, const EncodeOptions& options);

}  // namespace sluice::codecs
