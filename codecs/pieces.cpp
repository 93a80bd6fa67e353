#include "codecs/pieces.h"

#include <format>

#include "codecs/codec.h"
#include "common/base/fields.h"

namespace sluice::codecs {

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
    throw Error(Reason::kFormatCannotHold,
                std::format("{} cannot be written in blocks", format.title), fields::kFormat,
                {{fields::kFormat, {"tif", "fits", "npy"}}});
  }
  // Nothing can tell beforehand whether a gain takes a sample past the bits that the input used.
  std::vector<ResultPage> unseen(pages.begin(), pages.end());
  for (ResultPage& page : unseen) {
    if (!page.change.values.keeps_levels()) page.metadata.maximum = 0;
  }
  std::vector<Page> prepared = PrepareWithoutPixels(unseen, options, warnings);
  if (prepared.empty()) {
    throw Error(
        Reason::kFormatCannotHold,
        std::format("{} cannot state this image's orientation or its kind of alpha, and blocks "
                    "are not converted for that; add the step upright, or keep the format",
                    format.title),
        fields::kFormat);
  }
  return CodecOf(format).writer->begin_pieces(std::move(prepared), options, store);
}

}  // namespace sluice::codecs
