// Reads the first image of a FITS file, or the chosen ones. They may be gzipped or compressed in
// tiles.

#include <algorithm>
#include <memory>
#include <optional>

#include "codecs/codec_table.h"
#include "codecs/fits/extensions.h"
#include "codecs/fits/hdu.h"
#include "codecs/fits/header.h"
#include "codecs/fits/samples.h"
#include "codecs/fits/tiles.h"
#include "codecs/support/pixels.h"
#include "codecs/support/refusals.h"
#include "common/base/arithmetic.h"

namespace sluice::codecs {
namespace {

// One axis is a single row, and those past the second are the channels.
Shape ShapeOfFitsAxes(const std::vector<std::int64_t>& axes) {
  constexpr std::int64_t kTooMany = std::int64_t{1} << 31;
  std::int64_t planes = 1;
  for (std::size_t i = 2; i < axes.size(); ++i) {
    planes = std::min(planes, kTooMany) * std::min(axes[i], kTooMany);
  }
  return CheckedShape(formats::kFits, axes[0], axes.size() > 1 ? axes[1] : 1, planes,
                      SampleType::kU8);
}

// Borrows the stream, which stands at the unit's data.
class FitsImageReader {
 public:
  FitsImageReader(FitsStream& stream, Hdu hdu, bool keep_type)
      : stream_(stream),
        hdu_(std::move(hdu)),
        header_(hdu_.cards),
        shape_(ShapeOfFitsAxes(hdu_.axes)),
        tiles_(hdu_.tiled ? std::make_optional<FitsTiles>(hdu_, header_) : std::nullopt),
        samples_(hdu_.bits, header_, tiles_ ? tiles_->Blank() : header_.Integer("blank"),
                 keep_type) {
    shape_.type = samples_.type();
    stream_.Require(hdu_.data_bytes);
    // A table of tiles is held whole.
    if (tiles_ && !stream_.MayHold(hdu_.data_bytes) && hdu_.data_bytes > 2 * shape_.bytes()) {
      throw Error(Reason::kTooLarge, "the gzipped FITS file's tiles are far larger than its image");
    }
  }

  [[nodiscard]] PageInfo Describe() const {
    const std::optional<double> nodata = samples_.nodata();
    return {.shape = shape_, .nodata = nodata ? std::optional(ToFloat(*nodata)) : std::nullopt};
  }

  // Returns the page's native metadata, to which the caller may add.
  std::shared_ptr<FitsHeader> Decode(Page& page, const Control& control, Warnings& warnings) {
    const ImageView pixels = page.pixels;
    CheckBuffer(pixels, shape_);
    if (tiles_) {
      tiles_->Decode(stream_.Take(hdu_.data_bytes), samples_, pixels, control);
    } else {
      ReadPlanes(pixels, control);
    }
    const StoredSample& stored = samples_.stored();
    if (stored.loses_digits()) WarnOnce(warnings, stored.LostDigitsWarning());
    stream_.SkipPadding();
    return ReadMetadata(page.metadata);
  }

 private:
  // In rounds, as a gzipped file is unpacked as far as it is taken.
  void ReadPlanes(ImageView pixels, const Control& control) {
    const std::size_t in_round = stream_.gzipped() ? 1 << 16 : 16 << 20;
    const std::size_t bytes = samples_.stored().bytes;
    for (int plane = 0; plane < shape_.channels; ++plane) {
      std::byte* out = pixels.data + plane * SampleBytes(shape_.type);
      for (std::size_t done = 0; done < shape_.pixels(); done += in_round) {
        const std::string_view stored =
            stream_.Take(std::min(in_round, shape_.pixels() - done) * bytes);
        ForEachStretch(control, stored.size() / bytes, [&](std::size_t first, std::size_t count) {
          samples_.Convert(stored.substr(first * bytes, count * bytes),
                           out + (done + first) * PixelBytes(shape_), PixelBytes(shape_));
        });
      }
    }
  }

  std::shared_ptr<FitsHeader> ReadMetadata(Metadata& metadata) const {
    auto header = std::make_shared<FitsHeader>();
    header->cards = hdu_.cards;
    header->primary = hdu_.primary;
    header->one_axis = hdu_.axes.size() == 1;
    if (tiles_) std::erase_if(header->cards, IsTileCard);
    std::erase_if(header->cards, DescribesStorage);
    if (header->primary) std::erase_if(*header->primary, DescribesStorage);
    metadata = {.lossless = true, .exact_nodata = samples_.nodata(), .native = header};
    if (!header->one_axis) metadata.channel_axes.assign(hdu_.axes.begin() + 2, hdu_.axes.end());
    return header;
  }

  FitsStream& stream_;
  Hdu hdu_;
  CardIndex header_;
  Shape shape_;
  std::optional<FitsTiles> tiles_;
  FitsSamples samples_;
};

FileInfo ProbeFits(std::span<const std::byte> file, const ProbeOptions& options) {
  FitsStream stream(file);
  if (options.extensions.empty()) {
    return {.pages = {FitsImageReader(stream, FindImageHdu(stream), options.keep_type).Describe()}};
  }
  constexpr int kMostUnits = 100'000;
  ExtensionChoice choice(options.extensions);
  FileInfo info;
  std::size_t copied = 0;
  for (int number = 0; const std::optional<Hdu> hdu = ReadHdu(stream, number); ++number) {
    if (number == kMostUnits) throw Unsupported(formats::kFits, "over 100000 extensions");
    const bool chosen = choice.Takes(*hdu, number);
    if (chosen) {
      options.CheckPageCount(info.pages.size() + 1);
      info.pages.push_back(FitsImageReader(stream, *hdu, options.keep_type).Describe());
      info.pages.back().unit = number;
    }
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

Warnings DecodeFirstImage(FitsStream& stream, Page& page, const Control& control) {
  const Hdu hdu = FindImageHdu(stream);
  Warnings warnings;
  FitsImageReader(stream, hdu, KeepsType(page.pixels)).Decode(page, control, warnings);
  if (hdu.follows_others || stream.TakeUpTo(kFitsCardBytes).starts_with("XTENSION")) {
    warnings.emplace_back(
        "the FITS file's other extensions were dropped: only its first image is filtered");
  }
  stream.Finish(hdu.data_bytes, warnings);
  return warnings;
}

Warnings DecodeChosenImages(FitsStream& stream, std::span<Page> pages, const Control& control) {
  Warnings warnings;
  std::optional<FitsCards> primary;  // Where it has no data. It is written with the first image.
  std::string copied;
  std::shared_ptr<FitsHeader> header;
  auto page = pages.begin();
  for (int number = 0; std::optional<Hdu> hdu = ReadHdu(stream, number); ++number) {
    if (page != pages.end() && page->unit == number) {
      hdu->primary = primary;
      header =
          FitsImageReader(stream, *hdu, KeepsType(page->pixels)).Decode(*page, control, warnings);
      ++page;
      header->keeps_units = true;
      header->before = std::exchange(copied, {});
      // Their count stays true.
      const CardIndex first(primary ? *primary : hdu->cards);
      FitsCards& kept = header->primary ? *header->primary : header->cards;
      if (first.Has("nextend")) kept.emplace_back(first.Card("nextend"));
    } else if (number == 0 && hdu->data_bytes == 0) {
      primary = std::move(hdu->cards);
    } else {
      copied.append(HeaderText(hdu->cards)).append(stream.Take(hdu->data_bytes));
      const bool text = CardIndex(hdu->cards).Text("xtension") == "TABLE";
      copied.resize(RoundUp(copied.size(), kFitsBlockBytes), text ? ' ' : '\0');
      stream.SkipPadding();
    }
  }
  if (page != pages.end()) throw CutShort(formats::kFits);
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
  return pages.front().unit < 0 ? DecodeFirstImage(stream, pages.front(), control)
                                : DecodeChosenImages(stream, pages, control);
}

}  // namespace

const FormatReader kFitsReader{
    .probe = ProbeFits, .decode = DecodeFits, .is_wrapped = IsGzippedFits};

}  // namespace sluice::codecs
