#pragma once

#include <string>
#include <string_view>

#include "codecs/jp2/layout.h"
#include "codecs/metadata/metadata.h"
#include "codecs/metadata/tags.h"
#include "common/formats/format_table.h"

// How metadata lies in the boxes of a JP2 file.
namespace sluice::codecs {

// Its native metadata.
struct Jp2Boxes final : NativeMetadataOf<Jp2Boxes, formats::kJp2> {
  Jp2Boxes() = default;

  bool bare = false;         // The file is a codestream without boxes.
  Directory geo;             // GeoJP2: the tags of a GeoTIFF.
  std::string documents;     // Whole boxes of XML, such as GMLJP2 or a solar image's FITS header.
  std::string rights;        // Whole boxes.
  bool hides_place = false;  // The documents were stripped for the place in them.

  [[nodiscard]] std::size_t bytes() const override;
  void Remove(const Strip& strip) override;
  void Follow(const PageChange& change, Warnings& warnings) override;
  void WarnOfLoss(const FormatInfo& written, Warnings& warnings) const override;
};

Decoded ReadJp2Metadata(const Jp2Layout& layout);

// All that precedes a codestream of `stream_bytes`, whose samples have `bits`.
std::string Jp2Start(const Page& page, int bits, std::size_t stream_bytes);

}  // namespace sluice::codecs
