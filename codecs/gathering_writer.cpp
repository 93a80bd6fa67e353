#include "codecs/gathering_writer.h"

#include <utility>

#include "codecs/metadata/transfer.h"
#include "codecs/support/windows.h"

namespace sluice::codecs {
namespace {

class GatheringWriter final : public PieceWriter {
 public:
  GatheringWriter(const ResultPage& page, const EncodeOptions& options, FileStore& store)
      : page_(page), options_(options), store_(&store), pixels_(page.pixels.shape.bytes()) {
    page_.pixels.data = pixels_.data();
  }

  [[nodiscard]] Grain grain(int /*page*/) const override { return {}; }
  [[nodiscard]] std::uint64_t least_bytes() const override { return 0; }
  [[nodiscard]] std::uint64_t most_bytes() const override { return pixels_.size(); }
  void Write(int /*page*/, const Rect& piece, const ImageView& pixels) override {
    CopyRows(pixels, WindowOf(page_.pixels, piece));
  }
  Warnings Finish(const Control& control) override {
    Encoded encoded = Encode({&page_, 1}, options_, control);
    store_->Write(0, encoded.file());
    return std::move(encoded.warnings);
  }

 private:
  ResultPage page_;
  EncodeOptions options_;
  FileStore* store_;
  std::vector<std::byte> pixels_;
};

}  // namespace

std::unique_ptr<PieceWriter> BeginGathering(std::span<const ResultPage> pages,
                                            const EncodeOptions& options, FileStore& store) {
  constexpr double kMostBytes = 256 << 20;
  if (options.format == Format::kRaw) return nullptr;
  Warnings repeated_later;
  std::ignore =
      PrepareWithoutPixels(pages, options, repeated_later);  // It refuses as Encode would.
  const ResultPage& page = pages.front();
  const Shape& shape = page.pixels.shape;
  if (pages.size() > 1 ||
      1.0 * shape.height * static_cast<double>(shape.row_bytes()) > kMostBytes ||
      (LosesOrientation(page.metadata, options) && !page.change.upright)) {
    return nullptr;
  }
  return std::make_unique<GatheringWriter>(page, options, store);
}

}  // namespace sluice::codecs
