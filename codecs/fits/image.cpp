#include "codecs/fits/image.h"

#include <algorithm>
#include <format>
#include <utility>

#include "codecs/codec.h"
#include "codecs/fits/voxel.h"
#include "codecs/support/pixels.h"
#include "codecs/support/refusals.h"
#include "codecs/support/runs.h"
#include "codecs/support/volume_array.h"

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

// Radio cubes often have a single Stokes plane before their frequencies.
int DepthAmongFitsAxes(const std::vector<std::int64_t>& axes) {
  for (std::size_t i = 2; i < axes.size(); ++i) {
    if (axes[i] > 1) return static_cast<int>(i) + 1;
  }
  return 3;
}

}  // namespace

FitsImage::FitsImage(const FitsStream& stream, Hdu hdu, bool keep_type, bool volume)
    : hdu_(std::move(hdu)),
      header_(hdu_.cards),
      cube_(ShapeOfFitsAxes(hdu_.axes)),
      tiles_(hdu_.tiled ? std::make_optional<FitsTiles>(hdu_, header_) : std::nullopt),
      samples_(hdu_.bits, header_, tiles_ ? tiles_->Blank() : header_.Integer("blank"), keep_type),
      page_shape_{cube_.width, cube_.height, volume ? 1 : cube_.channels, samples_.type()},
      depth_axis_(volume ? DepthAmongFitsAxes(hdu_.axes) : 0) {
  cube_.type = samples_.type();
  stream.Require(hdu_.data_bytes);
  // A table of tiles is held whole.
  if (tiles_ && !stream.MayHold(hdu_.data_bytes) && hdu_.data_bytes > 2 * cube_.bytes()) {
    throw Error(Reason::kTooLarge, "the gzipped FITS file's tiles are far larger than its image");
  }
}

int FitsImage::depth() const {
  return page_count() == 1 ? 1 : static_cast<int>(hdu_.axes[depth_axis_ - 1]);
}

void FitsImage::Describe(const ProbeOptions& options, int unit,
                         std::vector<PageInfo>& pages) const {
  CheckSliceCount(formats::kFits, options, std::ssize(pages) + page_count());
  PageInfo page{.shape = page_shape_, .unit = unit};
  if (const std::optional<double> nodata = samples_.nodata()) page.nodata = ToFloat(*nodata);
  if (depth_axis_ == 0) return pages.push_back(page);
  page.voxel = FitsVoxel(header_, depth_axis_);
  const int first_volume = pages.empty() ? 0 : pages.back().volume + 1;
  for (int plane = 0; plane < page_count(); ++plane) {
    page.volume = first_volume + plane / depth();
    page.slice = plane % depth();
    pages.push_back(page);
  }
}

void FitsImage::ReadPixels(FitsStream& stream, std::span<const Page> pages,
                           const Control& control) const {
  for (const Page& page : pages) CheckBuffer(page.pixels, page_shape_);
  const std::size_t step = PixelBytes(page_shape_);
  const auto place = [&](std::size_t plane, std::size_t pixel) {
    const std::size_t channels = page_shape_.channels;
    return pages[plane / channels].pixels.data + plane % channels * SampleBytes(cube_.type) +
           pixel * step;
  };
  if (tiles_) return tiles_->Decode(stream.Take(hdu_.data_bytes), samples_, place, step, control);

  // In rounds, as a gzipped file is unpacked as far as it is taken.
  const std::size_t in_round = stream.gzipped() ? 1 << 16 : 16 << 20;
  const std::size_t bytes = samples_.stored().bytes;
  const std::size_t size = cube_.pixels();
  for (std::size_t done = 0; done < cube_.samples(); done += in_round) {
    const std::string_view stored = stream.Take(std::min(in_round, cube_.samples() - done) * bytes);
    const auto convert = [&](std::size_t plane, std::size_t first, std::size_t count) {
      samples_.Convert(stored.substr((plane * size + first - done) * bytes, count * bytes),
                       place(plane, first), step);
    };
    ForEachStretch(control, stored.size() / bytes, [&](std::size_t first, std::size_t count) {
      ForEachPlaneIn(done + first, count, size, convert);
    });
  }
}

std::shared_ptr<FitsHeader> FitsImage::ReadMetadata(std::span<Page> pages,
                                                    Warnings& warnings) const {
  auto header = std::make_shared<FitsHeader>();
  header->cards = hdu_.cards;
  header->primary = hdu_.primary;
  header->one_axis = hdu_.axes.size() == 1;
  header->depth_axis = depth_axis_;
  if (tiles_) std::erase_if(header->cards, IsTileCard);
  std::erase_if(header->cards, DescribesStorage);
  if (header->primary) std::erase_if(*header->primary, DescribesStorage);
  for (Page& page : pages) page.metadata = {.lossless = true, .exact_nodata = samples_.nodata()};
  Metadata& first = pages.front().metadata;
  first.native = header;
  if (!header->one_axis) {
    (depth_axis_ == 0 ? first.channel_axes : header->volume_axes)
        .assign(hdu_.axes.begin() + 2, hdu_.axes.end());
  }

  const StoredSample& stored = samples_.stored();
  if (stored.loses_digits()) WarnOnce(warnings, stored.LostDigitsWarning());
  if (depth() > 1 && header_.Text(std::format("ctype{}", depth_axis_)) == "STOKES") {
    WarnOnce(warnings,
             "the Stokes axis was taken as the depth: it is the first past the second that has "
             "several planes");
  }
  return header;
}

}  // namespace sluice::codecs
