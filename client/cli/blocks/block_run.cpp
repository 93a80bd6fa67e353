#include "client/cli/blocks/block_run.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <map>

#include "client/cli/interrupts.h"
#include "codecs/codec.h"
#include "codecs/metadata/stated_colours.h"
#include "codecs/planning/profiles.h"
#include "codecs/planning/results.h"
#include "codecs/support/file_view.h"
#include "common/plan/any_sample.h"

namespace sluice::cli {
namespace {

// What the readers of a round hold together, if each can have a block.
constexpr std::size_t kBytesOfReaders = std::size_t{512} << 20;

std::uint64_t PartsAlong(Axis axis, const Rect& goal, const Rect& size) {
  return DivideUp(goal.Along(axis).count, size.Along(axis).count);
}

// Over the largest finite sample of the second.
double LargestDifference(const std::vector<double>& one, const std::vector<double>& other) {
  double difference = 0;
  double largest = 0;
  for (std::size_t i = 0; i < one.size(); ++i) {
    if (!std::isfinite(one[i] - other[i])) continue;
    difference = std::max(difference, std::abs(one[i] - other[i]));
    largest = std::max(largest, std::abs(other[i]));
  }
  return largest > 0 ? difference / largest : 0;
}

}  // namespace

Rect BlockRun::Unit::PartAt(std::uint64_t index) const {
  Rect part;
  for (const Axis axis : kAxes) {
    const std::uint64_t parts = PartsAlong(axis, goal, size.size);
    const int side = size.size.Along(axis).count;
    const int start = static_cast<int>(index % parts) * side;
    part = part.With(axis, {start, std::min(side, goal.Along(axis).count - start)});
    index /= parts;
  }
  return part;
}

BlockRun::BlockRun(LargeFile& large, const ServerRoom& room, std::optional<int> side,
                   DiskStore& store)
    : large_(large),
      room_(room),
      side_(side),
      reader_(codecs::OpenPieces(large.file.bytes(), large.info)) {
  const std::vector<codecs::ResultPage> pages = PlanResult();
  writer_ = codecs::BeginPieces(pages, large.encoding, store, report_.warnings);
  for (int page = 0; page < std::ssize(pages); ++page) {
    const codecs::SlicePlace place = pages[page].place.value_or(codecs::SlicePlace{.volume = page});
    units_[place.volume].result_pages.at(place.slice) = page;
  }
  report_.format = large.encoding.format;
  report_.shape = pages.front().pixels.shape;
  report_.pages = static_cast<int>(pages.size());
  report_.placement = codecs::PlacementOf({pages.front().change});
  std::ignore = SizeFor(0);
}

std::vector<codecs::ResultPage> BlockRun::PlanResult() {
  const Chain& chain = *large_.chain;
  codecs::Warnings& warnings = report_.warnings;
  codecs::WarnOfResult(large_.info.pages.front(), chain.options(), large_.encoding.format,
                       warnings);
  std::vector<codecs::Metadata> metadata;
  for (const codecs::PageInfo& page : large_.info.pages) {
    codecs::CompleteMetadata(
        metadata.emplace_back(reader_->MetadataOf(static_cast<int>(metadata.size()))), page);
    metadata.back().format = large_.info.format;
  }
  std::vector<codecs::ResultPage> results;
  for (std::size_t i = 0; i < large_.units.size(); ++i) {
    const auto& [info, pages] = large_.units[i];
    codecs::Metadata first = metadata[pages.front()];
    std::shared_ptr<const Plan> plan = large_.plans[i];
    const std::string profile(plan->uses_transform ? codecs::AsText(codecs::StatedProfile(first))
                                                   : "");
    codecs::ApplyProfile(chain, plan, first, warnings);
    codecs::WarnOfVoxels(chain, info, warnings);
    const Shape output = units_.emplace_back(plan, info.shape, profile).blocks.sized().output();
    units_.back().result_pages.resize(output.depth);
    results.push_back(
        codecs::ResultPageOf(chain.options(), *plan, info.shape, first, {.shape = output}));
  }
  return large_.info.volume ? codecs::SlicesOf(large_.units, results, metadata) : results;
}

BlockSize BlockRun::SizeFor(std::size_t unit) const {
  return ChooseBlockSize(units_[unit].blocks, room_, side_,
                         reader_->grain(large_.units[unit].pages.front()),
                         writer_->grain(units_[unit].result_pages.front()));
}

Result BlockRun::Run(Job& job, Console& console) {
  while (!RunRound(job, console)) {
  }
  WarnOfSeams(job, console);
  for (const std::string& warning : reader_->warnings())
    codecs::WarnOnce(report_.warnings, warning);
  reader_.reset();
  for (const std::string& warning : writer_->Finish({.cancelled = Interrupted}))
    codecs::WarnOnce(report_.warnings, warning);
  return {.report = std::move(report_), .shared = shared_};
}

bool BlockRun::RunRound(Job& job, Console& console) {
  const auto measures = [](const Unit& unit) { return !unit.blocks.measurement().done(); };
  const bool last = std::ranges::none_of(units_, measures);
  BlockRound round{.writers = UsefulThreads()};
  std::map<std::uint64_t, std::size_t> by_end;  // The units of this round.
  std::size_t largest = 1;
  for (std::size_t i = 0; i < units_.size(); ++i) {
    Unit& unit = units_[i];
    if (!last && !measures(unit)) continue;
    unit.size = SizeFor(i);
    unit.goal = WholeImage(unit.blocks.goal());
    unit.first = round.count;
    unit.left = 1;
    for (const Axis axis : kAxes) unit.left *= PartsAlong(axis, unit.goal, unit.size.size);
    by_end[round.count += unit.left] = i;
    largest = std::max(largest, unit.size.input_bytes);
  }
  const auto unit_of = [&](std::uint64_t index) { return by_end.upper_bound(index)->second; };
  round.readers =
      static_cast<int>(std::clamp<std::size_t>(kBytesOfReaders / largest, 1, round.writers));
  round.describe = [&](std::uint64_t index) {
    const Unit& unit = units_[unit_of(index)];
    return unit.blocks.At(unit.PartAt(index - unit.first), unit.size.iterations);
  };
  round.read = [&](std::uint64_t index, const Block& block, const ImageView& pixels) {
    Read(unit_of(index), block, pixels);
  };
  round.take = [&](std::uint64_t index, const Report& block, const ImageView& pixels) {
    Unit& unit = units_[unit_of(index)];
    const Rect part = unit.PartAt(index - unit.first);
    const Shape& goal = unit.blocks.goal();
    if (pixels.shape != Shape{part.width, part.height, goal.channels, goal.type, part.depth})
      throw Error(Reason::kInternal, "a block does not have the shape that was asked for");
    Note(block);
    if (!last) return Measure(unit, part, pixels);
    for (int z = 0; z < part.depth; ++z)
      writer_->Write(unit.result_pages[part.z + z], part.With(Axis::kZ, {0, 1}),
                     codecs::SliceOf(pixels, z));
  };
  shared_ = round.Run(job, console);
  return last;
}

void BlockRun::Read(std::size_t unit, const Block& block, const ImageView& pixels) {
  const auto& [across, down, deep] = static_cast<const std::array<Selection, 3>&>(block.input);
  const Shape& shape = pixels.shape;
  for (int z = 0; z < deep.count; ++z) {
    for (const Interval rows : down.intervals()) {
      for (const Interval columns : across.intervals()) {
        if (rows.count == 0 || columns.count == 0) continue;
        std::byte* corner = codecs::SliceOf(pixels, z).data +
                            down.IndexOf(rows.first) * shape.row_bytes() +
                            across.IndexOf(columns.first) * PixelBytes(shape);
        reader_->Read(
            large_.units[unit].pages[deep.PlaceOf(z)],
            {columns.first, rows.first, columns.count, rows.count},
            {corner, {columns.count, rows.count, shape.channels, shape.type}, shape.row_bytes()});
      }
    }
    large_.file.DropPages();
  }
  large_.file.CheckIsUnchanged();
}

// A unit's tally goes with its last block, so a long stack needs few at a time.
void BlockRun::Measure(Unit& unit, const Rect& part, const ImageView& pixels) {
  Tally tally;
  unit.blocks.measurement().Count(pixels, part, tally);
  const std::scoped_lock lock(mutex_);
  unit.tally.Add(tally);
  if (--unit.left == 0) unit.blocks.measurement().EndRound(std::exchange(unit.tally, {}));
}

void BlockRun::Note(const Report& block) {
  const std::scoped_lock lock(mutex_);
  for (const std::string& warning : block.warnings) codecs::WarnOnce(report_.warnings, warning);
  report_.implementations = block.implementations;
  report_.batch_size = std::max(report_.batch_size, block.batch_size);
  report_.spans.insert(report_.spans.end(), block.spans.begin(), block.spans.end());
}

// The error is found by filtering a small part in the middle twice: with the halo that the blocks
// had, and with twice that.
void BlockRun::WarnOfSeams(Job& job, Console& console) {
  const auto inexact = std::ranges::find_if(units_, [](const Unit& unit) {
    const Rect& size = unit.size.size;
    return unit.blocks.InputOf(size, unit.size.iterations) != unit.blocks.InputOf(size, 0);
  });
  if (inexact == units_.end()) return;
  const Blocks& blocks = inexact->blocks;
  const int iterations = inexact->size.iterations;
  Rect part;
  for (const Axis axis : kAxes) {
    const int count = DivideUp(inexact->size.size.Along(axis).count, 4);
    part = part.With(axis, {(inexact->goal.Along(axis).count - count) / 2, count});
  }
  std::array<std::vector<double>, 2> samples;
  const BlockRound trial{
      .count = samples.size(),
      .describe = [&](std::uint64_t index) { return blocks.At(part, iterations << index); },
      .read = [&](std::uint64_t /*index*/, const Block& block,
                  const ImageView& pixels) { Read(inexact - units_.begin(), block, pixels); },
      .take =
          [&](std::uint64_t index, const Report& /*report*/, const ImageView& pixels) {
            for (std::size_t i = 0; i < pixels.shape.samples(); ++i)
              samples.at(index).push_back(ReadAnySample(pixels.data, pixels.shape.type, i));
          }};
  std::string error = "the server has no room for a trial that would tell by how much";
  const Block wider = blocks.At(part, 2 * iterations);
  if (const Plan plan = PlanOfBlock(blocks.sized().plan(), wider);
      room_.Holds({plan, wider.input.ShapeIn(wider.whole)})) {
    trial.Run(job, console);
    error =
        std::format("in a trial, twice that halo changed samples by up to {:.2g}% of the largest",
                    100 * LargestDifference(samples[0], samples[1]));
  }
  report_.warnings.push_back(std::format(
      "it is not exact where blocks meet: their halo covers {} of deconvolve's {} iterations; {}",
      iterations, blocks.iterations(), error));
}

}  // namespace sluice::cli
