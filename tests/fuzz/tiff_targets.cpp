// The metadata that only a TIFF has, each through a change that its own bytes choose.

#include <tiff.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "codecs/metadata/xml.h"
#include "codecs/support/file_view.h"
#include "codecs/tiff/description.h"
#include "codecs/tiff/free_fields.h"
#include "codecs/tiff/imagej.h"
#include "codecs/tiff/tags.h"
#include "tests/fuzz/metadata_job.h"
#include "tests/fuzz/targets.h"

namespace sluice::fuzz {
namespace {

using codecs::Directory;
using codecs::ImageJMetadata;
using codecs::Tag;

std::string_view TakeBytes(std::string_view& input, std::size_t count) {
  const std::string_view taken = input.substr(0, count);
  input.remove_prefix(taken.size());
  return taken;
}

std::string_view TakeToZero(std::string_view& input) {
  const std::string_view text = TakeBytes(input, input.find('\0'));
  TakeBytes(input, 1);
  return text;
}

// The tags of the result of a page that has these.
Directory TagsAfterJob(Directory page, MetadataJob job) {
  page[TIFFTAG_SAMPLESPERPIXEL] = Tag::Integers(TIFF_SHORT, {3});
  std::vector<std::uint8_t> file(codecs::TagWriter::kHeaderBytes);
  codecs::TagWriter writer(file, /*big=*/false);
  writer.AddPage(page);
  codecs::TagReader reader(codecs::AsText(file));
  const auto native = std::make_shared<codecs::TiffTags>();
  codecs::Metadata metadata = ReadTiffTags(reader, reader.first(), *native).metadata;
  metadata.native = native;
  job.format = Format::kTiff;
  Directory result;
  PutTiffTags(AfterJob(std::move(metadata), job), writer, result);
  return result;
}

std::string DescriptionAfterJob(std::string_view text, const MetadataJob& job) {
  return TextIn(TagsAfterJob({{TIFFTAG_IMAGEDESCRIPTION, Tag::Text(text)}}, job),
                TIFFTAG_IMAGEDESCRIPTION);
}

bool IsModest(double number) { return std::abs(number) < 1e6; }

}  // namespace

bool OmeText(std::string_view input) {
  const std::string_view text = TakeToZero(input);
  if (!codecs::IsOme(text) || codecs::IsImageJ(text)) return false;
  const std::string result = DescriptionAfterJob(text, JobFor(text));
  if (result.empty()) return false;
  pugi::xml_document document;
  Require(codecs::ParseXml(result, document), result);
  const pugi::xml_node root = document.document_element();
  Require(root.attribute("UUID").empty(), result);
  Require(root.child("Image").child("Pixels").child("TiffData").child("UUID").empty(), result);
  return true;
}

bool ShapedText(std::string_view input) {
  const std::string_view text = TakeToZero(input);
  if (!codecs::IsShaped(text) || codecs::IsOme(text)) return false;
  const MetadataJob job = JobFor(text);
  const std::string result = DescriptionAfterJob(text, job);
  const int width = job.change.to.width;
  Require(result.empty() || width == job.change.from.width || codecs::MentionsNumber(result, width),
          result);
  return !result.empty();
}

bool ImageJTags(std::string_view input) {
  const MetadataJob job = JobFor(input);
  const std::string_view text = TakeToZero(input);
  const std::size_t items = codecs::AsNumber(TakeBytes(input, 1), std::endian::little);
  const std::vector<std::uint8_t> lengths = codecs::AsBytes(TakeBytes(input, items));
  Directory result = TagsAfterJob(
      {{TIFFTAG_IMAGEDESCRIPTION, Tag::Text(text)},
       {ImageJMetadata::kLengthsTag, Tag::Integers(TIFF_LONG, {lengths.begin(), lengths.end()})},
       {ImageJMetadata::kDataTag, {TIFF_BYTE, std::string(input)}}},
      job);
  const bool has_items = result.contains(ImageJMetadata::kDataTag);
  codecs::Warnings damage;
  ImageJMetadata::Take(result, std::endian::little, damage);
  Require(damage.empty());
  const double was = codecs::ImageJNumber(text, "xorigin").value_or(0);
  if (codecs::IsImageJ(text) && IsModest(was) && !job.change.turns()) {
    const std::string now = TextIn(result, TIFFTAG_IMAGEDESCRIPTION);
    const double is = codecs::ImageJNumber(now, "xorigin").value_or(0);
    Require(std::abs(job.change.coordinates.x(is) - was) < 1e-6, now);
  }
  return has_items;
}

bool MapTags(std::string_view input) {
  constexpr std::uint16_t kScale = 33550;
  constexpr std::uint16_t kTiePoint = 33922;
  constexpr std::uint16_t kKeys = 34735;
  const MetadataJob job = JobFor(input);
  Directory page{{TIFFTAG_GDAL_METADATA, Tag::Text(TakeToZero(input))}};
  page[kScale] = {TIFF_DOUBLE, std::string(TakeBytes(input, 3 * sizeof(double)))};
  page[kTiePoint] = {TIFF_DOUBLE, std::string(TakeBytes(input, 6 * sizeof(double)))};
  page[kKeys] = {TIFF_SHORT, std::string(input)};
  Directory result = TagsAfterJob(page, job);

  // Where the picture's left edge lies if pixels are areas, and half a pixel more if they are
  // points.
  const auto left = [&](Directory& tags) {
    return tags[kTiePoint].Number(3) - tags[kTiePoint].Number(0) * tags[kScale].Number(0);
  };
  const double pixel = page[kScale].Number(0);
  if (page[kTiePoint].count() == 6 && IsModest(left(page)) && IsModest(pixel) &&
      IsModest(page[kTiePoint].Number(3)) && result.contains(kTiePoint) && !job.change.turns()) {
    const LinearMap& map = job.change.coordinates.x;
    const double error = left(result) - left(page) - map.offset * pixel;
    Require(std::min(std::abs(error), std::abs(error - (map.scale - 1) * pixel / 2)) < 1e-3);
  }
  const std::string items = TextIn(result, TIFFTAG_GDAL_METADATA);
  pugi::xml_document document;
  Require(items.empty() || codecs::ParseXml(items, document), items);
  return !items.empty();
}

}  // namespace sluice::fuzz
