// Reads the first image of a FITS file, which may be gzipped or compressed in tiles.

#include <algorithm>
#include <memory>
#include <optional>

#include "codecs/codec_table.h"
#include "codecs/fits/hdu.h"
#include "codecs/fits/header.h"
#include "codecs/fits/samples.h"
#include "codecs/fits/tiles.h"
#include "codecs/support/pixels.h"
#include "codecs/support/refusals.h"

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

class FitsReader {
 public:
  explicit FitsReader(std::span<const std::byte> file, const Control& control = {})
      : stream_(file, control),
        hdu_(FindImageHdu(stream_)),
        header_(hdu_.cards),
        shape_(ShapeOfFitsAxes(hdu_.axes)),
        tiles_(hdu_.tiled ? std::make_optional<FitsTiles>(hdu_, header_) : std::nullopt),
        samples_(hdu_.bits, header_, tiles_ ? tiles_->Blank() : header_.Integer("blank")) {
    shape_.type = samples_.type();
    stream_.Require(hdu_.data_bytes);
    // A table of tiles is held whole.
    if (tiles_ && !stream_.MayHold(hdu_.data_bytes) && hdu_.data_bytes > 2 * shape_.bytes()) {
      throw Error(Reason::kTooLarge, "the gzipped FITS file's tiles are far larger than its image");
    }
  }

  [[nodiscard]] PageInfo Describe() const { return {.shape = shape_, .nodata = samples_.nodata()}; }

  Decoded Decode(ImageView pixels, const Control& control) {
    CheckBuffer(pixels, shape_);
    if (tiles_) {
      tiles_->Decode(stream_.Take(hdu_.data_bytes), samples_, pixels, control);
    } else {
      ReadPlanes(pixels, control);
    }
    Decoded decoded{.metadata = ReadMetadata()};
    const StoredSample& stored = samples_.stored();
    if (stored.loses_digits()) decoded.warnings.push_back(stored.LostDigitsWarning());
    stream_.SkipPadding();
    if (hdu_.follows_others || stream_.TakeUpTo(kFitsCardBytes).starts_with("XTENSION")) {
      decoded.warnings.emplace_back(
          "the FITS file's other extensions were dropped: only its first image is filtered");
    }
    stream_.Finish(hdu_.data_bytes, decoded.warnings);
    return decoded;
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

  [[nodiscard]] Metadata ReadMetadata() const {
    const auto header = std::make_shared<FitsHeader>();
    header->cards = hdu_.cards;
    header->primary = hdu_.primary;
    header->one_axis = hdu_.axes.size() == 1;
    if (tiles_) std::erase_if(header->cards, IsTileCard);
    std::erase_if(header->cards, DescribesStorage);
    if (header->primary) std::erase_if(*header->primary, DescribesStorage);
    Metadata metadata{.lossless = true, .native = header};
    if (!header->one_axis) metadata.channel_axes.assign(hdu_.axes.begin() + 2, hdu_.axes.end());
    return metadata;
  }

  FitsStream stream_;
  ImageHdu hdu_;
  CardIndex header_;
  Shape shape_;
  std::optional<FitsTiles> tiles_;
  FitsSamples samples_;
};

FileInfo ProbeFits(std::span<const std::byte> file, const ProbeOptions& /*options*/) {
  return {.pages = {FitsReader(file).Describe()}};
}

Decoded DecodeFits(std::span<const std::byte> file, ImageView pixels, const Control& control) {
  return FitsReader(file, control).Decode(pixels, control);
}

}  // namespace

const FormatReader kFitsReader{
    .probe = ProbeFits, .decode = DecodeOnlyPage<DecodeFits>, .is_wrapped = IsGzippedFits};

}  // namespace sluice::codecs
