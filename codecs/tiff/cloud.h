#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The marks of a Cloud Optimized GeoTIFF, as GDAL writes and reads them.
namespace sluice::codecs {

// What comes before and after each tile: its size, and its last bytes again.
constexpr std::size_t kCloudMarginBytes = 4;

// Whether the text after the file's header says that it is one.
bool HasCloudGhostArea(std::string_view file);
// That text. `masks_interleaved` says that each tile is followed by its mask's.
std::string CloudGhostArea(bool masks_interleaved);

// `block` is room for the first margin, and then a tile.
void AddCloudMargins(std::vector<std::uint8_t>& block);

}  // namespace sluice::codecs
