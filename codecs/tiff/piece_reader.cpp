#include "codecs/tiff/piece_reader.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "codecs/codec.h"
#include "codecs/support/windows.h"
#include "codecs/tiff/hyperstack.h"
#include "codecs/tiff/pages.h"

namespace sluice::codecs {
namespace {

class TiffPieceReader final : public PieceReader {
 public:
  TiffPieceReader(std::span<const std::byte> file, const FileInfo& info)
      : file_(file), info_(info), places_(FindTiffPages(file, {}, warnings_)) {
    if (HasNoDepth(info.pages)) warnings_.emplace_back(kNoDepthWarning);
    for (int page = 0; page < std::ssize(info.pages); ++page) {
      WithPage(page, [&](TiffPageReader& reader) {
        const TiffLayout& layout = reader.layout();
        const bool any_rows = layout.compression == COMPRESSION_NONE && !layout.tiled;
        grains_.push_back({static_cast<int>(layout.block_width),
                           any_rows ? 1 : static_cast<int>(layout.block_height)});
        // An empty piece is refused where any would be.
        const bool divides = Divides(reader, page, {});
        sound_alphas_.push_back(!divides || HasSoundAlpha(reader, page));
        return Warnings();
      });
    }
  }

  [[nodiscard]] Metadata MetadataOf(int page) override {
    Metadata metadata;
    WithPage(page, [&](TiffPageReader& reader) {
      const TiffPiece nothing{{}, cache_, sound_alphas_[page]};
      Decoded decoded = reader.Decode(PageOf(page, {}, nullptr), places_[page].shift, {}, &nothing);
      metadata = std::move(decoded.metadata);
      return std::move(decoded.warnings);
    });
    return metadata;
  }

  [[nodiscard]] Grain grain(int page) const override { return grains_.at(page); }

  void Read(int page, const Rect& piece, const ImageView& pixels) override {
    const Shape& shape = info_.pages.at(page).shape;
    if (piece.x < 0 || piece.y < 0 || piece.width > shape.width - piece.x ||
        piece.height > shape.height - piece.y) {
      throw Error(Reason::kInternal, "a piece lies outside its page");
    }
    std::vector<std::byte> apart(ConstImageView(pixels).packed() ? 0 : pixels.shape.bytes());
    const Page packed = PageOf(page, piece, apart.empty() ? pixels.data : apart.data());
    CheckBuffer(pixels, packed.pixels.shape);
    WithPage(page, [&](TiffPageReader& reader) {
      const TiffPiece part{piece, cache_, sound_alphas_[page]};
      Decoded decoded;
      reader.DecodePixels(packed, places_[page].shift, &part, decoded, {});
      return std::move(decoded.warnings);
    });
    if (!apart.empty()) CopyRows(packed.pixels, pixels);
  }

  [[nodiscard]] Warnings warnings() const override {
    const std::scoped_lock lock(mutex_);
    return warnings_;
  }

 private:
  [[nodiscard]] Page PageOf(int page, const Rect& piece, std::byte* pixels) const {
    const PageInfo& info = info_.pages.at(page);
    return {.pixels = {pixels, {piece.width, piece.height, info.shape.channels, info.shape.type}},
            .indices = info.indices};
  }

  bool Divides(TiffPageReader& reader, int page, const Rect& rect) {
    std::vector<std::byte> pixels(PageOf(page, rect, nullptr).pixels.shape.bytes());
    const TiffPiece piece{rect, cache_};
    Decoded ignored;
    return reader.DecodePixels(PageOf(page, rect, pixels.data()), places_[page].shift, &piece,
                               ignored, {});
  }

  // Every pixel has a say in whether premultiplied colours are divided, so such a page is read
  // twice.
  bool HasSoundAlpha(TiffPageReader& reader, int page) {
    constexpr int kPixels = 1 << 20;
    const Shape& shape = info_.pages[page].shape;
    const int width = std::min(grains_[page].width, kPixels);
    const int height = kPixels / width;
    for (std::int64_t y = 0; y < shape.height; y += height) {
      for (std::int64_t x = 0; x < shape.width; x += width) {
        const Rect rect{static_cast<int>(x), static_cast<int>(y),
                        static_cast<int>(std::min<std::int64_t>(width, shape.width - x)),
                        static_cast<int>(std::min<std::int64_t>(height, shape.height - y))};
        if (!Divides(reader, page, rect)) return false;
      }
    }
    return true;
  }

  // libtiff's handles serve one thread, so each call borrows one. One that has failed is not kept.
  void WithPage(int page, const std::function<Warnings(TiffPageReader&)>& use) {
    const bool keep_type = !IsComputable(info_.pages.at(page).shape.type);
    std::unique_ptr<TiffPages> pages = TakeIdle(page);
    if (!pages) pages = std::make_unique<TiffPages>(file_, places_);
    pages->AllowReadingAgain();
    const Warnings found = use(pages->Open(page, keep_type));
    const std::scoped_lock lock(mutex_);
    for (const std::string& warning : found) WarnOnce(warnings_, warning);
    idle_.push_back(std::move(pages));
  }

  std::unique_ptr<TiffPages> TakeIdle(int page) {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return nullptr;
    const auto best = std::find_if(idle_.begin(), idle_.end() - 1,
                                   [&](const auto& pages) { return pages->HasOpen(page); });
    std::unique_ptr<TiffPages> taken = std::move(*best);
    idle_.erase(best);
    return taken;
  }

  std::span<const std::byte> file_;
  const FileInfo& info_;
  mutable std::mutex mutex_;  // For the warnings and the idle handles.
  Warnings warnings_;
  const std::vector<TiffPagePlace> places_;
  std::vector<Grain> grains_;
  std::vector<bool> sound_alphas_;
  TiffBlockCache cache_;
  std::vector<std::unique_ptr<TiffPages>> idle_;
};

}  // namespace

std::unique_ptr<PieceReader> OpenTiffPieces(std::span<const std::byte> file, const FileInfo& info) {
  return std::make_unique<TiffPieceReader>(file, info);
}

}  // namespace sluice::codecs
