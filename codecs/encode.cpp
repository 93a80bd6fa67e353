#include <algorithm>
#include <format>

#include "codecs/codec.h"
#include "codecs/codecs.h"
#include "codecs/metadata/transfer.h"
#include "codecs/support/conventions.h"
#include "codecs/support/exact_nodata.h"
#include "codecs/support/pixels.h"
#include "common/base/fields.h"
#include "sluice/status.h"

namespace sluice::codecs {
namespace {

// The caller's change, and then the loss of alpha and a turn upright, where the format needs them.
PageChange ChangeToWritten(const ResultPage& page, const EncodeOptions& options) {
  const OutputInfo& output = OutputOf(options.format);
  PageChange change{page.change, page.metadata.LayoutOf(page.change.from)};
  change.source_axes = page.metadata.channel_axes;
  change.place = page.place;
  if (page.pixels.shape != change.to) {
    throw Error(Reason::kInternal, "the pixels do not have the shape that their change ends in");
  }
  CheckFormatHolds(output.format, change.to, change.layout);
  if (change.layout.alpha && !output.alpha) {
    change.layout.alpha = false;
    --change.to.channels;
    if (!change.picked.empty()) change.picked.pop_back();
  }
  if (LosesOrientation(page.metadata, options)) change.TurnUpright(page.metadata.orientation);
  // An alpha that a reader made of a no-data index means nothing to programs in other types.
  change.layout.mask &=
      (change.source_layout.mask || !IsUnsigned(change.to.type)) && change.layout.alpha;
  return change;
}

// The turn that the pixels still need, to be as their metadata now describes them.
int TurnLeft(const ResultPage& page, const Transferred& transferred) {
  return transferred.upright && !page.change.upright ? page.metadata.orientation : 1;
}

// A gain may be meant to fill the type's range, and must not be clipped to the input's.
bool MayPassMaximum(const ResultPage& page) {
  return page.metadata.maximum != 0 && !page.change.values.keeps_levels();
}

bool Exceeds(ConstImageView pixels, int maximum) {
  if (pixels.shape.type != SampleType::kU16) return false;
  const std::span samples(reinterpret_cast<const std::uint16_t*>(pixels.data),
                          pixels.shape.samples());
  return std::ranges::max(samples) > maximum;
}

// Makes a page what its format's writer takes. The pixels stay in their buffer.
Page PrepareForWriter(const ResultPage& page, const PageChange& change,
                      const EncodeOptions& options, Warnings& warnings, bool& turned) {
  ImageView pixels = page.pixels;
  const FormatInfo& format = InfoOf(options.format);
  ConvertAlpha(page, format, warnings);
  WarnOfOtherLevels(page, format, warnings);
  if (page.change.layout.alpha && !change.layout.alpha) {
    pixels = LayOverWhite(pixels);
    WarnOnce(warnings,
             std::format("{} has no alpha, so the picture was laid over white", format.title));
  }
  Metadata metadata = page.metadata;
  metadata.exact_nodata = SettleNodata(page);
  if (MayPassMaximum(page) && Exceeds(pixels, metadata.maximum)) metadata.maximum = 0;
  Transferred transferred = TransferMetadata(std::move(metadata), change, options, warnings);
  if (const int turn = TurnLeft(page, transferred); turn != 1) {
    pixels = TurnUpright(pixels, turn);
    turned = true;
  }
  return {.pixels = pixels, .metadata = std::move(transferred.metadata), .place = page.place};
}

std::vector<PageChange> ChangesToWritten(std::span<const ResultPage> pages,
                                         const EncodeOptions& options) {
  if (pages.empty()) throw Error(Reason::kInternal, "there are no pages to encode");
  if (options.quality && (*options.quality < 1 || *options.quality > 100)) {
    throw Error(Reason::kBadOption, "the quality must be from 1 to 100", fields::kQuality);
  }
  if (pages.front().place) {
    const auto begins = [](const ResultPage& page) { return page.place && page.place->slice == 0; };
    CheckFormatHoldsVolumes(options.format, std::ranges::count_if(pages, begins), pages.size());
  } else {
    CheckFormatHoldsPages(options.format, pages.size(), pages.front().metadata.timing.has_value());
  }
  std::vector<PageChange> changes;
  changes.reserve(pages.size());
  for (const ResultPage& page : pages) changes.push_back(ChangeToWritten(page, options));
  return changes;
}

}  // namespace

Encoded Encode(std::span<const ResultPage> pages, const EncodeOptions& options,
               const Control& control) {
  std::vector<PageChange> changes = ChangesToWritten(pages, options);
  changes.front().all_pages = &changes;
  Warnings warnings;
  bool turned = false;
  std::vector<Page> prepared;
  prepared.reserve(pages.size());
  for (std::size_t i = 0; i < pages.size(); ++i) {
    ThrowIfCancelled(control);
    prepared.push_back(PrepareForWriter(pages[i], changes[i], options, warnings, turned));
  }
  Encoded encoded = CodecOf(InfoOf(options.format)).writer->encode(prepared, options, control);
  encoded.warnings.insert(encoded.warnings.begin(), warnings.begin(), warnings.end());
  encoded.turned = turned;
  return encoded;
}

std::vector<Page> PrepareWithoutPixels(std::span<const ResultPage> pages,
                                       const EncodeOptions& options, Warnings& warnings) {
  std::vector<PageChange> changes = ChangesToWritten(pages, options);
  changes.front().all_pages = &changes;
  Warnings found;
  std::vector<Page> prepared;
  for (std::size_t i = 0; i < pages.size(); ++i) {
    const ResultPage& page = pages[i];
    if (changes[i].to != page.pixels.shape || MayPassMaximum(page) ||
        HasOtherAlpha(page, InfoOf(options.format)))
      return {};
    WarnOfOtherLevels(page, InfoOf(options.format), found);
    Transferred transferred = TransferMetadata(page.metadata, changes[i], options, found);
    if (TurnLeft(page, transferred) != 1) return {};
    prepared.push_back(
        {.pixels = page.pixels, .metadata = std::move(transferred.metadata), .place = page.place});
  }
  warnings.insert(warnings.end(), found.begin(), found.end());
  return prepared;
}

}  // namespace sluice::codecs
