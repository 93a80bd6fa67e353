#include "codecs/fits/piece_reader.h"

#include <algorithm>
#include <cstring>
#include <format>
#include <vector>

#include "codecs/fits/reader.h"
#include "codecs/fits/tile_cache.h"
#include "codecs/support/pixels.h"
#include "codecs/support/runs.h"
#include "codecs/support/windows.h"

namespace sluice::codecs {
namespace {

class FitsPieceReader final : public PieceReader {
 public:
  FitsPieceReader(std::span<const std::byte> file, const FileInfo& info) {
    FitsStream stream(file);
    if (stream.gzipped()) {
      throw Error(Reason::kUnsupportedFile,
                  "a gzipped FITS file cannot be read in blocks; unpack it first, or compress it "
                  "in tiles with fpack");
    }
    for (const PageInfo& page : info.pages) {
      pages_.push_back({.pixels = {.shape = page.shape}, .unit = page.unit});
      if (info.volume) pages_.back().place = SlicePlace{page.volume, page.slice};
    }
    const auto note = [&](const std::shared_ptr<const FitsImage>& image, auto pages) {
      CheckTilesFit(*image);
      const std::string_view data = stream.Take(image->hdu().data_bytes);
      for (std::size_t i = 0; i < pages.size(); ++i) sources_.push_back({image, data, i});
    };
    warnings_ = ReadFitsImages(stream, pages_, CopiedBytes::kBorrowed, note);
  }

  [[nodiscard]] Metadata MetadataOf(int page) override { return pages_.at(page).metadata; }

  [[nodiscard]] Grain grain(int page) const override {
    const FitsTiles* tiles = sources_.at(page).image->tiles();
    if (tiles == nullptr) return {};
    const Rect first = tiles->grid().TileAt(0).area;
    return {first.width, first.height};
  }

  void Read(int page, const Rect& piece, const ImageView& pixels) override {
    const Source& source = sources_.at(page);
    for (int channel = 0; channel < pixels.shape.channels; ++channel) {
      ImageView samples = pixels;
      samples.data += channel * SampleBytes(pixels.shape.type);
      if (source.image->tiles() != nullptr) {
        ReadTiles(source, source.first_plane + channel, piece, samples);
      } else {
        ReadPlain(source, source.first_plane + channel, piece, samples);
      }
    }
  }

  [[nodiscard]] Warnings warnings() const override { return warnings_; }

 private:
  // Where a page lies in the file.
  struct Source {
    std::shared_ptr<const FitsImage> image;
    std::string_view data;  // The unit's.
    std::size_t first_plane = 0;
  };

  static void CheckTilesFit(const FitsImage& image) {
    constexpr std::size_t kMostBytes = FitsTileCache::kBytes / 2;
    if (image.tiles() == nullptr) return;
    const std::size_t bytes =
        image.tiles()->grid().TileAt(0).samples() * SampleBytes(image.samples().type());
    if (bytes <= kMostBytes) return;
    throw Error(Reason::kUnsupportedFile,
                std::format("a FITS image with tiles of over {} MiB cannot be read in blocks; "
                            "unpack it first with funpack",
                            kMostBytes >> 20));
  }

  // These two fill the first channel of `out`.
  static void ReadPlain(const Source& source, std::size_t plane, const Rect& piece,
                        const ImageView& out) {
    const FitsSamples& samples = source.image->samples();
    const Shape& shape = source.image->page_shape();
    const std::size_t bytes = samples.stored().bytes;
    ForEachRun(piece, shape.width, out, [&](std::size_t start, const ImageView& rows) {
      ForEachPackedPart(rows, [&](std::byte* to, std::size_t first, std::size_t count) {
        const std::size_t at = plane * shape.pixels() + start + first;
        samples.Convert(source.data.substr(at * bytes, count * bytes), to, PixelBytes(shape));
      });
    });
  }

  void ReadTiles(const Source& source, std::size_t plane, const Rect& piece, const ImageView& out) {
    const FitsImage& image = *source.image;
    const FitsTiles& tiles = *image.tiles();
    const std::size_t bytes = SampleBytes(out.shape.type);
    const std::size_t step = PixelBytes(out.shape);
    tiles.grid().ForEachTileIn(piece, plane, [&](const FitsTile& tile, std::size_t own_plane) {
      const Rect& area = tile.area;
      const auto [left, top, width, height, z, depth] = SharedRect(area, piece);
      const auto decode = [&] { return tiles.DecodeOne(source.data, image.samples(), tile); };
      const bool used_up = width == area.width && height == area.height && tile.planes == 1;
      const FitsTileCache::Samples samples =
          used_up ? std::make_shared<const std::vector<std::byte>>(decode())
                  : cache_.Get({&tiles, tile.number}, tile.samples() * bytes, decode);
      for (int y = top; y < top + height; ++y) {
        const std::size_t row = own_plane * area.height + (y - area.y);
        const std::byte* from = samples->data() + (row * area.width + (left - area.x)) * bytes;
        std::byte* to = out.data + (y - piece.y) * out.stride() + (left - piece.x) * step;
        if (step == bytes) {
          std::memcpy(to, from, width * bytes);
        } else {
          for (int x = 0; x < width; ++x) std::memcpy(to + x * step, from + x * bytes, bytes);
        }
      }
    });
  }

  std::vector<Page> pages_;  // Without pixels.
  std::vector<Source> sources_;
  Warnings warnings_;
  FitsTileCache cache_;
};

}  // namespace

std::unique_ptr<PieceReader> OpenFitsPieces(std::span<const std::byte> file, const FileInfo& info) {
  return std::make_unique<FitsPieceReader>(file, info);
}

}  // namespace sluice::codecs
