#pragma once

#include <optional>
#include <vector>

#include "codecs/metadata/tags.h"
#include "codecs/tiff/layout.h"

// Which samples of a TIFF are missing, as GDAL decides it.
namespace sluice::codecs {

// The number that GDAL reads in the page's no-data tag.
std::optional<double> StatedNodata(const Directory& page);
// The same, held to the range of a float.
std::optional<float> NodataIn(const Directory& page);
// The stored sample that GDAL then takes as missing, if the page's samples can be that number.
// Otherwise the stated number.
std::optional<double> NodataOf(const Directory& page, const TiffLayout& layout);

// GDAL's rule for a sample that is too wide for f32.
bool IsWideNodata(double sample, double nodata, StoredSample::Kind kind);

// GDAL's NODATA_VALUES: a pixel is missing where every channel has its value. Empty where the page
// does not name one for each channel.
std::vector<double> NodataPixelOf(const Directory& page, int channels);
void EraseNodataPixel(Directory& page);

}  // namespace sluice::codecs
