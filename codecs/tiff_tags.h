#pragma once

#include <cstddef>
#include <optional>

#include "codecs/codecs.h"

// A TIFF's metadata: EXIF, descriptions, and GeoTIFF's and GDAL's tags.
namespace sluice::codecs {

std::optional<float> NodataIn(const Directory& page);
// Throws kUnsupportedFile where the first page stands for more planes than there are pages.
void CheckNoHiddenPages(const Directory& first, std::size_t pages);

Decoded ReadTiffTags(TagReader& file, std::size_t offset);

// Drops statistics, and makes the rest true of the result.
void RefreshTiffTags(TiffParts& tiff, const Resizing& resizing, Warnings& warnings);
// For a picture that was turned.
void DropTiffGeometry(Directory& tags, Warnings& warnings);
// For a result that is no TIFF.
void WarnOfTiffTags(const Directory& tags, Format format, Warnings& warnings);

// Adds `metadata` to the tags that `page` has.
void PutTiffTags(const Metadata& metadata, TagWriter& file, Directory& page);

}  // namespace sluice::codecs
