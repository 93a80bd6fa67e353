#include <algorithm>
#include <format>

#include "codecs/codec.h"
#include "codecs/codecs.h"
#include "codecs/metadata/transfer.h"
#include "codecs/support/pixels.h"
#include "common/base/fields.h"
#include "sluice/status.h"

namespace sluice::codecs {
namespace {

// Makes a page what its format's writer takes. The pixels stay in their buffer.
Page PrepareForWriter(Page page, const EncodeOptions& options, Warnings& warnings) {
  const FormatInfo& format = InfoOf(options.format);
  auto& [pixels, metadata] = page;
  const ChannelLayout layout = metadata.LayoutOf(pixels.shape);
  CheckFormatHolds(options.format, pixels.shape, layout);
  if (layout.alpha && !format.output->alpha) {
    pixels = LayOverWhite(pixels);
    metadata.layout.reset();
    WarnOnce(warnings,
             std::format("{} has no alpha, so the picture was laid over white", format.title));
  }
  Transferred transferred = TransferMetadata(std::move(metadata), pixels.shape, options, warnings);
  if (transferred.turn_from != 1) pixels = TurnUpright(pixels, transferred.turn_from);
  return {pixels, std::move(transferred.metadata)};
}

}  // namespace

Encoded Encode(std::span<const Page> pages, const EncodeOptions& options,
               const Cancelled& cancelled) {
  if (pages.empty()) throw Error(Reason::kInternal, "there are no pages to encode");
  if (options.quality && (*options.quality < 1 || *options.quality > 100)) {
    throw Error(Reason::kBadOption, "the quality must be from 1 to 100", fields::kQuality);
  }
  CheckFormatHoldsPages(options.format, pages.size());
  const FormatWriter& writer = *CodecOf(InfoOf(options.format)).writer;

  Warnings warnings;
  std::vector<Page> prepared;
  prepared.reserve(pages.size());
  for (const Page& page : pages) {
    ThrowIfCancelled(cancelled);
    prepared.push_back(PrepareForWriter(page, options, warnings));
  }
  Encoded encoded = writer.encode(prepared, options, cancelled);
  encoded.warnings.insert(encoded.warnings.begin(), warnings.begin(), warnings.end());
  return encoded;
}

}  // namespace sluice::codecs
