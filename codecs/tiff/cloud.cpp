#include "codecs/tiff/cloud.h"

#include <algorithm>
#include <format>

#include "codecs/metadata/tags.h"

namespace sluice::codecs {

bool HasCloudGhostArea(std::string_view file) {
  const std::string_view start = file.substr(0, 256);
  return start.find("\nLAYOUT=IFDS_BEFORE_DATA\n") != std::string_view::npos &&
         start.find("KNOWN_INCOMPATIBLE_EDITION=YES") == std::string_view::npos;
}

std::string CloudGhostArea(bool masks_interleaved) {
  // The space leaves room for the YES that GDAL writes when it edits the file.
  std::string items =
      "LAYOUT=IFDS_BEFORE_DATA\nBLOCK_ORDER=ROW_MAJOR\nBLOCK_LEADER=SIZE_AS_UINT4\n"
      "BLOCK_TRAILER=LAST_4_BYTES_REPEATED\nKNOWN_INCOMPATIBLE_EDITION=NO\n ";
  if (masks_interleaved) items += "MASK_INTERLEAVED_WITH_IMAGERY=YES\n";
  return std::format("GDAL_STRUCTURAL_METADATA_SIZE={:06} bytes\n{}", items.size(), items);
}

void AddCloudMargins(std::vector<std::uint8_t>& block) {
  const std::size_t bytes = block.size() - kCloudMarginBytes;
  Overwrite(block, std::endian::little, 0, kCloudMarginBytes, bytes);
  block.resize(block.size() + kCloudMarginBytes);
  std::copy_n(&block[bytes], kCloudMarginBytes, &block[bytes + kCloudMarginBytes]);
}

}  // namespace sluice::codecs
