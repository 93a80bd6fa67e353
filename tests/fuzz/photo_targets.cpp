// EXIF and XMP, each through a change that its own bytes choose.

#include <tiff.h>

#include <functional>
#include <utility>

#include "codecs/metadata/exif.h"
#include "codecs/metadata/transfer.h"
#include "codecs/metadata/xml.h"
#include "codecs/metadata/xmp_packet.h"
#include "codecs/support/file_view.h"
#include "common/base/text.h"
#include "common/formats/format_table.h"
#include "tests/fuzz/targets.h"

namespace sluice::fuzz {
namespace {

struct PhotoJob {
  codecs::PageChange change;
  Format format = Format::kPng;
  int orientation = 1;
};

PhotoJob PhotoJobFor(std::string_view input) {
  std::size_t choices = std::hash<std::string_view>()(input);
  const auto choose = [&](int count) {
    return static_cast<int>(std::exchange(choices, choices / count) % count);
  };
  PhotoJob job;
  codecs::PageChange& change = job.change;
  change.from = change.to = {100, 80, 3};
  change.source_layout = change.layout = ChannelLayout::Usual(3);
  if (choose(2) == 1) {
    change.to.width = 1 + choose(50);
    change.to.height = 1 + choose(40);
    change.coordinates = {{1, 1.0 * choose(50)}, {1, 1.0 * choose(40)}};
  }
  if (choose(2) == 1) {
    const int width = 1 + choose(300);
    const int height = 1 + choose(300);
    change.coordinates.x.scale = 1.0 * std::exchange(change.to.width, width) / width;
    change.coordinates.y.scale = 1.0 * std::exchange(change.to.height, height) / height;
  }
  if (choose(4) == 0) change.to.channels = change.layout.colours = 1;
  if (choose(4) == 0) change.to.type = SampleType::kU16;
  if (choose(4) == 0) change.values.levels.reset();
  change.values.copied = choose(2) == 1;
  job.format = std::array{Format::kJpeg, Format::kPng, Format::kTiff, Format::kWebp}.at(choose(4));
  if (choose(2) == 1) job.orientation = 1 + choose(8);
  return job;
}

codecs::Metadata AfterPhotoJob(codecs::Metadata metadata, const PhotoJob& job) {
  metadata.format = &formats::kPng;
  codecs::Warnings warnings;
  metadata = TransferMetadata(std::move(metadata), job.change, {job.format}, warnings).metadata;
  for (const std::string& warning : warnings) {
    Require(Printable(warning) == warning && warning.find(": ") != std::string::npos, warning);
  }
  return metadata;
}

codecs::Directory CameraTags(std::string_view exif) {
  codecs::TagReader reader(exif);
  return reader.Read(OffsetIn(reader.Read(reader.first()), TIFFTAG_EXIFIFD));
}

}  // namespace

bool ExifBlock(std::string_view input) {
  const PhotoJob job = PhotoJobFor(input);
  const std::vector<std::uint8_t> exif = codecs::AsBytes(input);
  const codecs::Metadata result =
      AfterPhotoJob({.exif = exif, .orientation = codecs::ExifOrientation(exif)}, job);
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
    const codecs::Metadata edited = AfterPhotoJob({.exif = rebuilt}, job);
    Require(edited.exif.empty() || NumberIn(CameraTags(codecs::AsText(edited.exif)),
                                            EXIFTAG_PIXELXDIMENSION, 0) == job.change.to.width);
  }
  return has_width;
}

bool XmpText(std::string_view input) {
  const PhotoJob job = PhotoJobFor(input);
  const std::vector<std::uint8_t> xmp = codecs::AsBytes(input);
  const auto result = AfterPhotoJob({.xmp = xmp, .orientation = job.orientation}, job).xmp;
  if (!codecs::XmpPacket().Parse(input)) {
    Require(result.empty() || result == xmp);
    return false;
  }
  if (result.empty()) return true;
  pugi::xml_document document;
  Require(codecs::ParseXml(codecs::AsText(result), document), codecs::AsText(result));

  const PhotoJob nothing{{{job.change.to, job.change.to, job.change.layout}, job.change.layout}};
  Require(AfterPhotoJob({.xmp = result}, nothing).xmp == result, codecs::AsText(result));
  return true;
}

}  // namespace sluice::fuzz
