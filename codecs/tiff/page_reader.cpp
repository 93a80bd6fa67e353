#include "codecs/tiff/page_reader.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <memory>
#include <utility>

#include "codecs/codec.h"
#include "codecs/metadata/exif.h"
#include "codecs/support/masks.h"
#include "codecs/support/pixels.h"
#include "codecs/support/refusals.h"
#include "codecs/tiff/colours.h"
#include "codecs/tiff/description.h"
#include "codecs/tiff/geotiff.h"
#include "codecs/tiff/nodata.h"
#include "common/formats/format_table.h"
#include "common/formats/typed_samples.h"

namespace sluice::codecs {
namespace {

using TiffColours = TiffLayout::Colours;

TiffLayout LayoutAt(TiffFile& tiff, std::size_t directory, bool keep_type) {
  tiff.GoTo(directory);
  return ReadTiffLayout(tiff, keep_type);
}

bool ReadStored(const TiffBlocks& page, ImageView pixels, const std::optional<Rect>& needed,
                const TiffPiece* piece, const Control& control) {
  return piece != nullptr ? ReadTiffPiece(page, *piece, pixels)
                          : ReadTiffBlocks(page, pixels, needed, control);
}

ImageView RowsWithin(ImageView pixels, const std::optional<Rect>& part) {
  if (!part) return pixels;
  pixels.data += part->y * pixels.shape.row_bytes();
  pixels.shape.height = part->height;
  return pixels;
}

}  // namespace

TiffPageReader::TiffPageReader(TiffFile& tiff, TagReader& file, const TiffPagePlace& place,
                               bool calibrated, bool keep_type)
    : tiff_(tiff),
      file_(file),
      place_(place),
      calibrated_(calibrated),
      tags_(file.Read(place.directory)),
      layout_(LayoutAt(tiff, place.directory, keep_type)),
      // GDAL heeds only a mask, where there is one.
      nodata_(place.mask != 0 ? std::nullopt : NodataOf(tags_, layout_)),
      nodata_pixel_(NodataPixelOf(tags_, layout_.shape.channels)) {
  // Without its palette, libtiff calls such a page grey.
  if (NumberIn(tags_, TIFFTAG_PHOTOMETRIC, 0) == PHOTOMETRIC_PALETTE &&
      layout_.photometric == PHOTOMETRIC_MINISBLACK && file.left_out()) {
    throw CutShort(formats::kTiff);
  }
}

PaletteKind TiffPageReader::Kind() const {
  if (layout_.colours == TiffColours::kZeroIsWhite &&
      (layout_.bits >= 8 || layout_.shape.type == SampleType::kBool)) {
    return PaletteKind::kZeroIsWhite;
  }
  const bool on_map = IsMap(tags_);
  if (layout_.colours == TiffColours::kPalette) {
    if (calibrated_) return PaletteKind::kLookupTable;
    return on_map ? PaletteKind::kClasses : PaletteKind::kColours;
  }
  // The few greys of such a page are a palette in all but name.
  if (layout_.bits >= 8 || layout_.shape.channels > 1 || !IsUnsigned(layout_.shape.type)) {
    return PaletteKind::kNone;
  }
  return on_map ? PaletteKind::kLookupTable : PaletteKind::kColours;
}

bool TiffPageReader::Expands(bool indices) const {
  return !indices && layout_.colours == TiffColours::kPalette;
}

bool TiffPageReader::HasWhite() const {
  return IsUnsigned(layout_.shape.type) || layout_.shape.type == SampleType::kBool;
}

bool TiffPageReader::Inverts(bool indices) const {
  return !indices && layout_.colours == TiffColours::kZeroIsWhite && HasWhite();
}

bool TiffPageReader::Widens(bool indices) const {
  return !indices && layout_.bits < 8 && layout_.shape.type == SampleType::kU8;
}

bool TiffPageReader::HasNodataIndex() const {
  return nodata_ && HasWhite() && *nodata_ >= 0 && *nodata_ <= layout_.maximum();
}

PageInfo TiffPageReader::Describe(const ProbeOptions& options) const {
  const bool one_byte = PixelBytes(layout_.shape) == 1 && !HasMask();
  return DescribeAs(options.KeepsIndices(Kind(), one_byte));
}

PageInfo TiffPageReader::DescribeAs(bool indices) const {
  PageInfo info{.shape = layout_.shape,
                .layout = layout_.channel_layout,
                .orientation = OrientationIn(tags_),
                .indices = indices,
                .renumbered = Expands(indices) || Inverts(indices) || Widens(indices),
                // Dividing by alpha and multiplying again would not give back every bit.
                .premultiplied = layout_.premultiplied && !IsComputable(layout_.shape.type)};
  if (nodata_) info.stored_nodata = ToFloat(*nodata_);
  if (Expands(indices)) {
    info.layout.colours = 3;
    info.shape.channels += 2;
  } else if (HasNodataIndex()) {
    auto nodata = static_cast<int>(nodata_.value_or(0));
    if (Inverts(indices)) nodata = layout_.maximum() - nodata;
    info.nodata = Widens(indices) ? Widened(nodata, layout_.maximum()) : nodata;
  } else if (nodata_ && !Widens(indices)) {
    const SampleType type = layout_.shape.type;
    info.nodata = ToFloat(*nodata_);
    // Rounding must not bring a value that marks nothing into an integer's range.
    if (!IsFloat(type) && IsWide(type) && Holds(type, *info.nodata) &&
        NearestSample(type, *nodata_) != *nodata_) {
      info.nodata.reset();
    }
  }
  if (layout_.shape.type == SampleType::kU16 && layout_.bits < 16 && !Expands(indices)) {
    info.maximum = layout_.maximum();
  }
  // A page that has alpha takes the mask into that.
  if ((HasMask() || (Expands(indices) && HasNodataIndex())) && !info.layout.alpha) {
    ++info.shape.channels;
    info.layout.alpha = true;
    info.layout.mask = HasMask();
    info.alpha_is_mask = true;
  }
  return info;
}

// A byte for each pixel, which is zero where it is missing. Empty where the page marks no pixels.
std::vector<std::byte> TiffPageReader::FindValid(ConstImageView stored, const Page& page,
                                                 const TiffPiece* piece, const Control& control) {
  const bool by_index = Expands(page.indices) && HasNodataIndex();
  if (!HasMask() && !by_index) return {};
  std::vector<std::byte> valid(stored.shape.pixels(), std::byte{1});
  if (place_.mask != 0) {
    const Directory tags = file_.Read(place_.mask);
    const TiffLayout layout = LayoutAt(tiff_, place_.mask, /*keep_type=*/false);
    const ImageView mask{valid.data(), {stored.shape.width, stored.shape.height}};
    if (layout.shape != Shape{layout_.shape.width, layout_.shape.height})
      throw Corrupt(formats::kTiff, "its mask does not fit it");
    ReadStored({tiff_, layout, tags}, mask, page.needed, piece, control);
    layout_ = LayoutAt(tiff_, place_.directory, layout_.sample.keep_type);
  } else if (!nodata_pixel_.empty()) {
    MaskPixelsOf(stored, nodata_pixel_, valid);
  }
  if (by_index) MaskPixelsOf(stored, std::array{nodata_.value_or(0)}, valid);
  return valid;
}

// All that leaves the number of channels as it is.
void TiffPageReader::ConvertColours(ImageView stored, bool indices, Decoded& decoded,
                                    const Control& control) const {
  auto& [metadata, warnings] = decoded;
  if (Inverts(indices)) InvertGrey(stored, layout_.maximum());
  if (layout_.bits < 8 && stored.shape.type == SampleType::kU8) {
    const int first = indices || Expands(indices) ? 1 : 0;
    if (first < stored.shape.channels) WidenToBytes(stored, layout_.maximum(), first);
  }
  if (indices && Kind() != PaletteKind::kZeroIsWhite) {
    metadata.palette = ReadTiffPalette(tiff_, layout_);
    if (HasNodataIndex()) metadata.palette[static_cast<int>(nodata_.value_or(0))].alpha = 0;
  } else if (layout_.colours == TiffColours::kZeroIsWhite) {
    metadata.zero_is_white = !Inverts(indices);
  } else if (layout_.colours == TiffColours::kLab) {
    LabToRgb(stored, layout_, [&] { ThrowIfCancelled(control); });
    metadata.icc.clear();
    warnings.emplace_back("Lab was converted to sRGB: colours that sRGB lacks were clipped");
  } else if (layout_.colours == TiffColours::kXyz) {
    XyzToRgb(stored);
    warnings.emplace_back("LogLuv was converted to linear RGB");
  } else if (layout_.colours == TiffColours::kUnknown) {
    warnings.emplace_back(
        "the TIFF's channels were taken as plain numbers: they are not grey, RGB, CMYK or Lab");
  }
}

// A further plane of one directory has only the scale, as ImageJ's further pages do.
Decoded TiffPageReader::ReadTags(std::size_t shift, TiffTags& native) {
  if (shift == 0) return ReadTiffTags(file_, place_.directory, native);
  for (const std::uint16_t code :
       {TIFFTAG_XRESOLUTION, TIFFTAG_YRESOLUTION, TIFFTAG_RESOLUTIONUNIT}) {
    if (tags_.contains(code)) native.tags[code] = tags_.at(code);
  }
  return {};
}

// Corrects the tags that describe the stored samples, where the decoded ones differ.
void TiffPageReader::FitTags(const PageInfo& info, TiffTags& native, Warnings& warnings) const {
  Directory& tags = native.tags;
  const int extras = info.shape.channels - info.layout.colours - (info.layout.mask ? 1 : 0);
  if (const auto extra = tags.find(TIFFTAG_EXTRASAMPLES);
      extra != tags.end() && std::cmp_not_equal(extra->second.count(), extras)) {
    tags.erase(extra);
  }
  if (!info.nodata) {
    if (tags.erase(TIFFTAG_GDAL_NODATA) > 0 && place_.mask != 0) {
      warnings.emplace_back("the no-data value was dropped: the TIFF's mask overrules it");
    }
  } else if (NodataIn(tags) != info.nodata || layout_.sample.loses_digits() ||
             IsWide(info.shape.type)) {
    tags[TIFFTAG_GDAL_NODATA] = Tag::Text(std::format("{}", static_cast<double>(*info.nodata)));
  }
  if (!nodata_pixel_.empty()) EraseNodataPixel(tags);
  if (Expands(info.indices) && tags.erase(TIFFTAG_IMAGEDESCRIPTION) > 0) {
    warnings.emplace_back("the TIFF's description of its axes was dropped: its palette became RGB");
  }
  native.expanded = info.renumbered || layout_.colours == TiffColours::kLab ||
                    layout_.colours == TiffColours::kXyz;
}

Decoded TiffPageReader::ReadMetadata(const PageInfo& info, std::size_t shift,
                                     const std::shared_ptr<TiffTags>& native) {
  Decoded decoded = ReadTags(shift, *native);
  auto& [metadata, warnings] = decoded;
  metadata.native = native;
  metadata.lossless = !layout_.lossy;
  if (IsWide(info.shape.type)) metadata.exact_nodata = nodata_;
  native->calibrated |= calibrated_;
  if (shift == 0) native->source_storage = place_.storage;
  native->planar = layout_.planes > 1;
  FitTags(info, *native, warnings);
  if (layout_.bits > 24 && layout_.sample.loses_digits()) {
    warnings.push_back(layout_.sample.LostDigitsWarning());
  }
  return decoded;
}

bool TiffPageReader::IsPlain(const PageInfo& info) const {
  return info.shape == layout_.shape && IsComputable(info.shape.type) && !info.renumbered &&
         !HasMask() && !layout_.premultiplied && layout_.colours != TiffColours::kLab &&
         layout_.colours != TiffColours::kXyz && HasPlainBlocks({tiff_, layout_, tags_});
}

std::optional<PlainTiffPage> TiffPageReader::ReadPlain(const PageInfo& info, std::size_t shift,
                                                       std::size_t most_blocks,
                                                       Warnings& warnings) {
  auto page = ListTiffBlocks({tiff_, layout_, tags_, nodata_, shift}, most_blocks);
  if (!page) return page;
  Decoded decoded = ReadMetadata(info, shift, std::make_shared<TiffTags>());
  ConvertColours({nullptr, layout_.shape}, info.indices, decoded,
                 {});  // It touches no such sample.
  page->metadata = std::move(decoded.metadata);
  for (const std::string& warning : decoded.warnings) WarnOnce(warnings, warning);
  return page;
}

Decoded TiffPageReader::Decode(const Page& page, std::size_t shift, const Control& control,
                               const TiffPiece* piece) {
  const auto native = std::make_shared<TiffTags>();
  Decoded decoded = ReadMetadata(DescribeAs(page.indices), shift, native);
  native->premultiplied = DecodePixels(page, shift, piece, decoded, control);
  return decoded;
}

bool TiffPageReader::DecodePixels(const Page& page, std::size_t shift, const TiffPiece* piece,
                                  Decoded& decoded, const Control& control) {
  PageInfo info = DescribeAs(page.indices);
  Shape shape = layout_.shape;
  if (piece != nullptr) {
    info.shape.width = shape.width = piece->rect.width;
    info.shape.height = shape.height = piece->rect.height;
  }
  const bool cmyk_to_rgb = CheckBufferAsksForRgb(page.pixels, info);
  std::vector<std::byte> apart(cmyk_to_rgb || Expands(page.indices) ? shape.bytes() : 0);
  const ImageView stored{apart.empty() ? page.pixels.data : apart.data(), shape};
  // Every pixel has a say in whether the colours are divided. All else here goes pixel by pixel.
  const bool divides = layout_.premultiplied && !info.premultiplied && !page.indices;
  const std::optional<Rect> needed = divides ? std::nullopt : page.needed;
  const bool sparse =
      ReadStored({tiff_, layout_, tags_, nodata_, shift}, stored, needed, piece, control);
  const std::vector<std::byte> valid = FindValid(stored, page, piece, control);

  auto& [metadata, warnings] = decoded;
  if (sparse && !nodata_ && !info.layout.alpha && std::ranges::none_of(tags_, IsGeoTag)) {
    warnings.emplace_back("part of the picture was taken as zero: the TIFF leaves it out");
  }

  ConvertColours(RowsWithin(stored, needed), page.indices, decoded, control);
  if (Expands(page.indices))
    ExpandPalette(stored, ReadTiffPalette(tiff_, layout_), page.pixels.data);
  ImageView pixels = page.pixels;
  if (info.alpha_is_mask) --pixels.shape.channels;
  const bool divided = divides && (piece == nullptr || piece->alpha_is_sound) &&
                       DivideByAlpha(cmyk_to_rgb ? stored : pixels, info.layout.colours);
  if (divides && !divided) {
    warnings.emplace_back(
        "the TIFF calls its alpha premultiplied, but has colours that exceed it: they were "
        "filtered as stored");
  }
  if (cmyk_to_rgb) {
    CmykToRgb(stored, pixels.data);
    metadata.icc.clear();
    warnings.emplace_back(kCmykWarning);
  }
  if (info.alpha_is_mask) {
    AppendMask(page.pixels, valid);
  } else if (!valid.empty()) {
    MaskAlpha(pixels, valid);
  }
  return divided;
}

}  // namespace sluice::codecs
