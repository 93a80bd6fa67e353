#include "tests/fuzz/metadata_job.h"

#include <functional>
#include <utility>

#include "codecs/metadata/transfer.h"
#include "common/base/text.h"
#include "common/formats/format_table.h"
#include "tests/fuzz/targets.h"

namespace sluice::fuzz {

MetadataJob JobFor(std::string_view input) {
  std::size_t choices = std::hash<std::string_view>()(input);
  const auto choose = [&](int count) {
    return static_cast<int>(std::exchange(choices, choices / count) % count);
  };
  MetadataJob job;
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
  if (choose(4) == 0) change.coordinates.x.offset -= 60;  // A pad.
  if (choose(4) == 0) change.TurnUpright(1 + choose(8));
  if (choose(4) == 0) {
    for (int i = 0; i < change.to.channels; ++i) change.picked.push_back(choose(3));
  }
  change.converted = choose(8) == 0;
  return job;
}

codecs::Metadata AfterJob(codecs::Metadata metadata, const MetadataJob& job) {
  metadata.format = metadata.native ? &metadata.native->format() : &formats::kPng;
  const std::vector pages{job.change};
  codecs::PageChange change = job.change;
  change.all_pages = &pages;
  codecs::Warnings warnings;
  metadata = TransferMetadata(std::move(metadata), change, {job.format}, warnings).metadata;
  for (const std::string& warning : warnings) {
    Require(Printable(warning) == warning && warning.find(": ") != std::string::npos, warning);
  }
  return metadata;
}

}  // namespace sluice::fuzz
