#include "codecs/pieces.h"

#include <format>
#include <utility>

#include "codecs/codec.h"
#include "codecs/gathering_writer.h"
#include "codecs/support/exact_nodata.h"
#include "common/base/fields.h"
#include "sluice/status.h"

namespace sluice::codecs {
namespace {

// Gives missing samples their exact number before they are written, as Encode does.
class NodataSettler final : public PieceWriter {
 public:
  NodataSettler(std::unique_ptr<PieceWriter> writer, std::vector<ResultPage> pages)
      : writer_(std::move(writer)), pages_(std::move(pages)) {}

  [[nodiscard]] Grain grain(int page) const override { return writer_->grain(page); }
  [[nodiscard]] std::uint64_t least_bytes() const override { return writer_->least_bytes(); }
  [[nodiscard]] std::uint64_t most_bytes() const override { return writer_->most_bytes(); }
  void Write(int page, const Rect& piece, const ImageView& pixels) override {
    ResultPage row = pages_.at(page);
    row.pixels.shape = {piece.width, 1, pixels.shape.channels, pixels.shape.type};
    for (int y = 0; y < piece.height; ++y) {
      row.pixels.data = pixels.data + y * pixels.stride();
      SettleNodata(row);
    }
    writer_->Write(page, piece, pixels);
  }
  Warnings Finish(const Control& control) override { return writer_->Finish(control); }

 private:
  std::unique_ptr<PieceWriter> writer_;
  std::vector<ResultPage> pages_;
};

}  // namespace

bool ReadsPieces(const FormatInfo& format) {
  return &format != &InfoOf(Format::kRaw) && CodecOf(format).reader->open_pieces != nullptr;
}

bool WritesPieces(Format format) {
  return format != Format::kRaw && CodecOf(InfoOf(format)).writer->begin_pieces != nullptr;
}

std::unique_ptr<PieceReader> OpenPieces(std::span<const std::byte> file, const FileInfo& info) {
  if (ReadsPieces(*info.format)) return CodecOf(*info.format).reader->open_pieces(file, info);
  throw Error(Reason::kUnsupportedFile,
              std::format("{} cannot be read in blocks", info.format->title));
}

std::unique_ptr<PieceWriter> BeginPieces(std::span<const ResultPage> pages,
                                         const EncodeOptions& options, FileStore& store,
                                         Warnings& warnings) {
  const FormatInfo& format = InfoOf(options.format);
  if (!WritesPieces(options.format)) {
    if (auto writer = BeginGathering(pages, options, store)) return writer;
    throw Error(
        Reason::kFormatCannotHold,
        std::format(
            "it is too large to filter whole, and this result cannot be written in blocks as {}",
            format.title),
        fields::kFormat, {{fields::kFormat, {"tif", "fits", "npy"}}});
  }
  // Nothing can tell beforehand whether a gain takes a sample past the bits that the input used.
  std::vector<ResultPage> unseen(pages.begin(), pages.end());
  bool settles = false;
  for (ResultPage& page : unseen) {
    if (!page.change.values.keeps_levels()) page.metadata.maximum = 0;
    ResultPage empty = page;
    empty.pixels.shape.height = 0;
    page.metadata.exact_nodata = SettleNodata(empty);
    settles |= page.metadata.exact_nodata.has_value();
  }
  std::vector<Page> prepared = PrepareWithoutPixels(unseen, options, warnings);
  if (prepared.empty()) {
    throw Error(
        Reason::kFormatCannotHold,
        std::format("{} cannot state this image's orientation or its kind of alpha, and blocks "
                    "are not converted for that; add the step upright, with planes=1 in a volume, "
                    "or keep the format",
                    format.title),
        fields::kFormat);
  }
  auto writer = CodecOf(format).writer->begin_pieces(std::move(prepared), options, store);
  if (!settles) return writer;
  return std::make_unique<NodataSettler>(std::move(writer), std::move(unseen));
}

}  // namespace sluice::codecs
