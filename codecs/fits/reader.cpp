// Reads the first image of a FITS file, or the chosen ones. They may be gzipped or compressed in
// tiles.

#include "codecs/fits/reader.h"

#include <optional>
#include <utility>

#include "codecs/codec_table.h"
#include "codecs/fits/extensions.h"
#include "codecs/fits/piece_reader.h"
#include "codecs/support/refusals.h"

namespace sluice::codecs {
namespace {

FileInfo ProbeFits(std::span<const std::byte> file, const ProbeOptions& options) {
  FitsStream stream(file);
  FileInfo info;
  const auto describe = [&](const Hdu& hdu, int unit) {
    FitsImage(stream, hdu, options.keep_type, options.volume).Describe(options, unit, info.pages);
  };
  if (options.extensions.empty()) {
    describe(FindImageHdu(stream), -1);
    return info;
  }
  constexpr int kMostUnits = 100'000;
  ExtensionChoice choice(options.extensions);
  std::size_t copied = 0;
  for (int number = 0; const std::optional<Hdu> hdu = ReadHdu(stream, number); ++number) {
    if (number == kMostUnits) throw Unsupported(formats::kFits, "over 100000 extensions");
    const bool chosen = choice.Takes(*hdu, number);
    if (chosen) describe(*hdu, number);
    copied += hdu->cards.size() * kFitsCardBytes + (chosen ? 0 : hdu->data_bytes);
    stream.Require(hdu->data_bytes);
    stream.Skip(hdu->data_bytes);
    stream.SkipPadding();
    if (stream.gzipped() && !stream.MayHold(copied / 4)) {
      throw Error(Reason::kTooLarge,
                  "the gzipped FITS file's other units are too large to copy; unpack it first");
    }
  }
  choice.CheckAllFound();
  return info;
}

// Removes the image's own pages from the front of `pages`.
std::shared_ptr<FitsHeader> ReadFitsImage(FitsStream& stream, const Hdu& hdu,
                                          std::span<Page>& pages, const TakeFitsImage& take,
                                          Warnings& warnings) {
  const auto image = std::make_shared<const FitsImage>(stream, hdu, KeepsType(pages.front().pixels),
                                                       pages.front().place.has_value());
  if (image->page_count() > std::ssize(pages)) {
    throw Error(Reason::kInternal, "the FITS image has more slices than are asked for");
  }
  const std::span own = pages.first(image->page_count());
  pages = pages.subspan(own.size());
  take(image, own);
  stream.SkipPadding();
  return image->ReadMetadata(own, warnings);
}

Warnings ReadFirstImage(FitsStream& stream, std::span<Page> pages, const TakeFitsImage& take) {
  const Hdu hdu = FindImageHdu(stream);
  Warnings warnings;
  ReadFitsImage(stream, hdu, pages, take, warnings);
  if (hdu.follows_others || stream.TakeUpTo(kFitsCardBytes).starts_with("XTENSION")) {
    warnings.emplace_back(
        "the FITS file's other extensions were dropped: only its first image is filtered");
  }
  stream.Finish(hdu.data_bytes, warnings);
  return warnings;
}

CopiedUnit CopyUnit(FitsStream& stream, const Hdu& hdu, CopiedBytes copied_bytes) {
  CopiedUnit unit{.header = HeaderText(hdu.cards),
                  .data = stream.Take(hdu.data_bytes),
                  .padding = CardIndex(hdu.cards).Text("xtension") == "TABLE" ? ' ' : '\0'};
  if (copied_bytes == CopiedBytes::kHeld) {
    unit.held = std::make_shared<const std::string>(unit.data);
    unit.data = *unit.held;
  }
  stream.SkipPadding();
  return unit;
}

Warnings ReadChosenImages(FitsStream& stream, std::span<Page> pages, CopiedBytes copied_bytes,
                          const TakeFitsImage& take) {
  Warnings warnings;
  std::optional<FitsCards> primary;  // Where it has no data. It is written with the first image.
  std::vector<CopiedUnit> copied;
  std::shared_ptr<FitsHeader> header;
  for (int number = 0; std::optional<Hdu> hdu = ReadHdu(stream, number); ++number) {
    if (!pages.empty() && pages.front().unit == number) {
      hdu->primary = primary;
      header = ReadFitsImage(stream, *hdu, pages, take, warnings);
      header->keeps_units = true;
      header->before = std::exchange(copied, {});
      // Their count stays true.
      const CardIndex first(primary ? *primary : hdu->cards);
      FitsCards& kept = header->primary ? *header->primary : header->cards;
      if (first.Has("nextend")) kept.emplace_back(first.Card("nextend"));
    } else if (number == 0 && hdu->data_bytes == 0) {
      primary = std::move(hdu->cards);
    } else {
      copied.push_back(CopyUnit(stream, *hdu, copied_bytes));
    }
  }
  if (!pages.empty()) throw CutShort(formats::kFits);
  if (stream.TakeUpTo(kFitsBlockBytes).find_first_not_of(std::string_view("\0 ", 2)) !=
      std::string_view::npos) {
    warnings.emplace_back(
        "the end of the FITS file was dropped: it is no extension, or a damaged one");
  }
  header->after = std::move(copied);
  stream.Finish(0, warnings);
  return warnings;
}

Warnings DecodeFits(std::span<const std::byte> file, std::span<Page> pages,
                    const Control& control) {
  FitsStream stream(file, control);
  return ReadFitsImages(stream, pages, CopiedBytes::kHeld, [&](const auto& image, auto own) {
    image->ReadPixels(stream, own, control);
  });
}

}  // namespace

Warnings ReadFitsImages(FitsStream& stream, std::span<Page> pages, CopiedBytes copied_bytes,
                        const TakeFitsImage& take) {
  return pages.front().unit < 0 ? ReadFirstImage(stream, pages, take)
                                : ReadChosenImages(stream, pages, copied_bytes, take);
}

const FormatReader kFitsReader{.probe = ProbeFits,
                               .decode = DecodeFits,
                               .is_wrapped = IsGzippedFits,
                               .open_pieces = OpenFitsPieces};

}  // namespace sluice::codecs
