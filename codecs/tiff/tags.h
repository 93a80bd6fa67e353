#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "codecs/metadata/metadata.h"
#include "codecs/metadata/tags.h"
#include "codecs/tiff/imagej_metadata.h"
#include "codecs/tiff/source_storage.h"
#include "common/formats/format_table.h"

// A TIFF's metadata: EXIF, descriptions, and GeoTIFF's and GDAL's tags.
namespace sluice::codecs {

// The native metadata of a TIFF's page.
struct TiffTags final : NativeMetadataOf<TiffTags, formats::kTiff> {
  TiffTags() = default;

  Directory tags;
  bool planar = false;         // Each channel is stored apart.
  bool premultiplied = false;  // In the file. The decoded pixels are not.
  bool calibrated = false;     // The resolution is a specimen's scale, not a size to print at.
  bool expanded = false;       // The decoded samples are colours, and not the stored numbers.
  int stored_channels = 0;     // Zero where they are the decoded ones.
  // On the first page: whether each of the file's directories is a page. Empty where all are, or
  // where nothing counts them.
  std::vector<bool> is_page;
  bool resliced = false;  // The slices of its volume are no longer the input's.
  SourceStorage source_storage;
  ImageJMetadata imagej;

  [[nodiscard]] std::size_t bytes() const override;
  void Remove(const Strip& strip) override;
  void Follow(const PageChange& change, Warnings& warnings) override;
  void WarnOfLoss(const FormatInfo& written, Warnings& warnings) const override;
};

constexpr const char* kOverviewsWarning = "the TIFF's overviews were dropped";

// Reads the directory at `offset`. The tags that only a TIFF can hold go into `native`.
Decoded ReadTiffTags(TagReader& file, std::size_t offset, TiffTags& native);

// Adds `metadata` to the tags that `page` has.
void PutTiffTags(const Metadata& metadata, TagWriter& file, Directory& page);

}  // namespace sluice::codecs
