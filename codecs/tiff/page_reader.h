#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "codecs/codecs.h"
#include "codecs/tiff/blocks.h"
#include "codecs/tiff/directories.h"
#include "codecs/tiff/layout.h"
#include "codecs/tiff/reader.h"
#include "codecs/tiff/tags.h"

namespace sluice::codecs {

// Decides what the stored samples of one directory mean, and decodes them so. Borrows its
// arguments, and moves `tiff` from directory to directory.
class TiffPageReader {
 public:
  // `calibrated` says that the file is ImageJ's or an OME-TIFF. `keep_type` is as in ProbeOptions.
  TiffPageReader(TiffFile& tiff, TagReader& file, const TiffPagePlace& place, bool calibrated,
                 bool keep_type);

  [[nodiscard]] const TiffLayout& layout() const { return layout_; }
  [[nodiscard]] PageInfo Describe(const ProbeOptions& options) const;
  // Takes the choices that the probe made from `page`. `shift` is as in TiffPagePlace.
  // With a `piece`, the page's pixels are only those, and have no padding.
  Decoded Decode(const Page& page, std::size_t shift, const Control& control,
                 const TiffPiece* piece = nullptr);
  // The same without the metadata. Returns whether it divided the colours by their alpha.
  bool DecodePixels(const Page& page, std::size_t shift, const TiffPiece* piece, Decoded& decoded,
                    const Control& control);

  // Whether the page's stored samples are its pixels, as `info` describes those.
  [[nodiscard]] bool IsPlain(const PageInfo& info) const;
  // For such a page. As ListTiffBlocks, with the metadata.
  std::optional<PlainTiffPage> ReadPlain(const PageInfo& info, std::size_t shift,
                                         std::size_t most_blocks, Warnings& warnings);

 private:
  [[nodiscard]] PaletteKind Kind() const;
  [[nodiscard]] PageInfo DescribeAs(bool indices) const;
  [[nodiscard]] bool Expands(bool indices) const;
  [[nodiscard]] bool Inverts(bool indices) const;
  [[nodiscard]] bool Widens(bool indices) const;
  [[nodiscard]] bool HasWhite() const;
  [[nodiscard]] bool HasNodataIndex() const;
  [[nodiscard]] bool HasMask() const { return place_.mask != 0 || !nodata_pixel_.empty(); }

  [[nodiscard]] std::vector<std::byte> FindValid(ConstImageView stored, const Page& page,
                                                 const TiffPiece* piece, const Control& control);
  void ConvertColours(ImageView stored, bool indices, Decoded& decoded,
                      const Control& control) const;
  Decoded ReadMetadata(const PageInfo& info, std::size_t shift,
                       const std::shared_ptr<TiffTags>& native);
  Decoded ReadTags(std::size_t shift, TiffTags& native);
  void FitTags(const PageInfo& info, TiffTags& native, Warnings& warnings) const;

  TiffFile& tiff_;
  TagReader& file_;
  TiffPagePlace place_;
  bool calibrated_;
  Directory tags_;
  TiffLayout layout_;
  std::optional<double> nodata_;  // As a stored sample.
  std::vector<double> nodata_pixel_;
};

}  // namespace sluice::codecs
