// EXIF and XMP, each through a change that its own bytes choose.

#include <tiff.h>

#include "codecs/metadata/exif.h"
#include "codecs/metadata/xml.h"
#include "codecs/metadata/xmp_packet.h"
#include "codecs/support/file_view.h"
#include "tests/fuzz/metadata_job.h"
#include "tests/fuzz/targets.h"

namespace sluice::fuzz {
namespace {

codecs::Directory CameraTags(std::string_view exif) {
  codecs::TagReader reader(exif);
  return reader.Read(OffsetIn(reader.Read(reader.first()), TIFFTAG_EXIFIFD));
}

}  // namespace

bool ExifBlock(std::string_view input) {
  const MetadataJob job = JobFor(input);
  const std::vector<std::uint8_t> exif = codecs::AsBytes(input);
  const codecs::Metadata result =
      AfterJob({.exif = exif, .orientation = codecs::ExifOrientation(exif)}, job);
  // A small block without a preview is edited where it lies.
  constexpr std::size_t kEditBytes = 256;
  const bool in_place = !codecs::HoldsJpeg(input) && input.size() < 60'000;
  Require(!in_place || result.exif.size() <= input.size() + kEditBytes);
  codecs::MakerNotePointsAt(exif, input.size());

  // A TIFF takes the tags apart, and gives them back.
  std::vector<std::uint8_t> tiff(codecs::TagWriter::kHeaderBytes);
  codecs::TagWriter writer(tiff, /*big=*/false);
  codecs::Directory page;
  PutExif(result.exif, writer, page);
  writer.AddPage(page);
  Require(codecs::ExifOrientation(tiff) == result.orientation);
  Require(!codecs::HasMakerNote(tiff));

  // Directories that overlap can spoil each other's edits, but never those of a rebuilt block.
  const std::vector<std::uint8_t> rebuilt = codecs::ExifWithoutMakerNote(exif);
  const bool has_width = CameraTags(codecs::AsText(rebuilt)).contains(EXIFTAG_PIXELXDIMENSION);
  if (has_width && job.change.moves()) {
    const codecs::Metadata edited = AfterJob({.exif = rebuilt}, job);
    Require(edited.exif.empty() || NumberIn(CameraTags(codecs::AsText(edited.exif)),
                                            EXIFTAG_PIXELXDIMENSION, 0) == job.change.to.width);
  }
  return has_width;
}

bool XmpText(std::string_view input) {
  const MetadataJob job = JobFor(input);
  const std::vector<std::uint8_t> xmp = codecs::AsBytes(input);
  const auto result = AfterJob({.xmp = xmp, .orientation = job.orientation}, job).xmp;
  if (!codecs::XmpPacket().Parse(input)) {
    Require(result.empty() || result == xmp);
    return false;
  }
  if (result.empty()) return true;
  pugi::xml_document document;
  Require(codecs::ParseXml(codecs::AsText(result), document), codecs::AsText(result));

  const MetadataJob nothing{{{job.change.to, job.change.to, job.change.layout}, job.change.layout}};
  Require(AfterJob({.xmp = result}, nothing).xmp == result, codecs::AsText(result));
  return true;
}

}  // namespace sluice::fuzz
