#include "codecs/tiff/assembly.h"

#include <tiff.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <limits>

#include "codecs/codec.h"
#include "codecs/tiff/cloud.h"
#include "codecs/tiff/description.h"
#include "codecs/tiff/imagej.h"
#include "codecs/tiff/stack_description.h"
#include "codecs/tiff/tags.h"
#include "common/base/arithmetic.h"

namespace sluice::codecs {
namespace {

// ImageJ takes directories for a plain stack wherever their pixels begin one picture apart,
// whatever their tags say. Whether that would mislead it if `next` began at `offset`, where `part`
// is the first.
bool WouldSeemContiguous(const TiffPart& part, const TiffPart& next, std::size_t place,
                         std::size_t offset) {
  const Shape& shape = part.storage.shape;
  const bool colour = shape.channels == 3 || shape.channels == 4;
  // 16-bit colour is exempt, and its compressed pages must have no gaps.
  if (colour && shape.type != SampleType::kU8 && part.storage.planes == 1) return false;
  const bool plain =
      part.storage.compression == COMPRESSION_NONE && !next.mask && next.storage.shape == shape;
  const std::size_t picture = shape.bytes() / (colour ? 1 : shape.channels);
  return !plain && offset == part.offsets.front() + place * picture;
}

// Whether the input's page numbers count overviews or masks, which are no pages of the result.
bool CountsOtherDirectories(const TiffTags& first) {
  const auto number = first.tags.find(TIFFTAG_PAGENUMBER);
  return !first.is_page.empty() && number != first.tags.end() &&
         number->second.Number(1) == static_cast<double>(first.is_page.size());
}

// Descriptions number a file's directories, so overviews must not come between its pages.
bool NeedsSubdirectories(std::span<const Page> pages) {
  const std::string text =
      TextIn(pages.front().metadata.NativeAs<TiffTags>().tags, TIFFTAG_IMAGEDESCRIPTION);
  return IsOme(text) || (pages.size() > 1 && (IsImageJ(text) || IsShaped(text))) ||
         std::ranges::any_of(pages, [](const Page& page) {
           return page.metadata.NativeAs<TiffTags>().source_storage.in_subdirectories;
         });
}

}  // namespace

TiffAssembly::TiffAssembly(std::span<const Page> pages, const EncodeOptions& options,
                           TiffWriting writing)
    : pages_(pages), of_pages_(pages.size()), in_subdirectories_(NeedsSubdirectories(pages)) {
  const auto& first = pages.front().metadata.NativeAs<TiffTags>();
  const bool renumber =
      CountsOtherDirectories(first) || (first.resliced && first.tags.contains(TIFFTAG_PAGENUMBER));
  std::vector<std::string> descriptions = DescribeNewStack(pages);
  for (std::size_t i = 0; i < pages.size(); ++i) {
    AddParts(i, pages[i], ChooseTiffStorage(pages[i], pages, options, writing), 0);
    TiffPart& part = parts_[of_pages_[i].front()];
    part.description = std::move(descriptions[i]);
    if (renumber) part.page_number = Tag::Integers(TIFF_SHORT, {i, pages.size()});
  }
  for (std::size_t i = 0; i < pages.size(); ++i) {
    const TiffStorage full = parts_[of_pages_[i].front()].storage;
    for (const int halvings : full.overviews)
      AddParts(i, pages[i], HalvedStorage(full, halvings), halvings);
  }
  const bool cloud =
      first.source_storage.cloud_optimized && pages.size() == 1 && parts_.front().storage.tiled;
  in_subdirectories_ &= !cloud;
  for (TiffPart& part : parts_) {
    part.cloud_optimized = cloud;
    part.offsets.resize(part.blocks());
    part.sizes.resize(part.blocks());
  }
}

void TiffAssembly::AddParts(std::size_t number, const Page& page, TiffStorage storage,
                            int halvings) {
  of_pages_[number].push_back(parts_.size());
  parts_.push_back({.page = &page, .storage = storage, .halvings = halvings});
  if (!page.metadata.LayoutOf(page.pixels.shape).mask) return;
  storage.shape = {storage.shape.width, storage.shape.height, 1, SampleType::kU8};
  storage.planes = 1;
  storage.predictor = false;
  of_pages_[number].push_back(parts_.size());
  parts_.push_back({.page = &page, .storage = storage, .mask = true, .halvings = halvings});
}

bool TiffAssembly::compressed() const {
  return std::ranges::any_of(
      parts_, [](const TiffPart& part) { return part.storage.compression != COMPRESSION_NONE; });
}

// ImageJ reads strips from the first to the last, without going back.
bool TiffAssembly::needs_order() const {
  return cloud_optimized() || !parts_.front().storage.tiled;
}

std::size_t TiffAssembly::margin() const { return cloud_optimized() ? kCloudMarginBytes : 0; }

bool TiffAssembly::interleaves_masks() const {
  return cloud_optimized() && parts_.back().mask && parts_.front().storage.planes == 1;
}

std::vector<TiffBlockId> TiffAssembly::Order() const {
  std::vector<TiffBlockId> order;
  const auto add = [&](std::size_t first, std::size_t together) {
    for (std::size_t index = 0; index < parts_[first].offsets.size(); ++index) {
      for (std::size_t part = first; part < first + together; ++part)
        order.push_back({part, index});
    }
  };
  if (!cloud_optimized()) {
    for (std::size_t part = 0; part < parts_.size(); ++part) add(part, 1);
    return order;
  }
  // It begins with its smallest overview.
  const std::size_t in_level = parts_.back().mask ? 2 : 1;
  const std::size_t together = interleaves_masks() ? 2 : 1;
  for (std::size_t end = parts_.size(); end > 0; end -= in_level) {
    for (std::size_t part = end - in_level; part < end; part += together) add(part, together);
  }
  return order;
}

std::size_t TiffAssembly::Place(TiffBlockId block, std::size_t bytes) {
  TiffPart& part = parts_.at(block.part);
  if (block.part > 0 && block.index == 0 && !cloud_optimized() &&
      WouldSeemContiguous(parts_.front(), part, block.part, end_)) {
    end_ += 2;
  }
  part.offsets.at(block.index) = end_ + margin();
  part.sizes.at(block.index) = bytes - 2 * margin();
  end_ += bytes;
  return end_ - bytes;
}

void TiffAssembly::PlaceAll() {
  for (const TiffBlockId block : Order())
    Place(block, parts_[block.part].BytesOf(block.index) + 2 * margin());
}

std::size_t TiffAssembly::PlaceOf(TiffBlockId block) const {
  return parts_[block.part].offsets[block.index] - margin();
}

// The parts that link to one another. As in GDAL's files, a mask's overviews come after the page's.
std::vector<std::size_t> TiffAssembly::Chain() const {
  std::vector<std::size_t> chain;
  for (std::vector<std::size_t> parts : of_pages_) {
    std::ranges::stable_sort(parts, {}, [&](std::size_t part) {
      return parts_[part].halvings > 0 && parts_[part].mask;
    });
    for (const std::size_t part : parts) {
      if (parts_[part].halvings == 0 || !in_subdirectories_) chain.push_back(part);
    }
  }
  return chain;
}

void TiffAssembly::AddDirectories(std::span<const std::size_t> chain, TagWriter& file,
                                  std::size_t first_block) const {
  for (const std::size_t number : chain) {
    const TiffPart& part = parts_[number];
    Directory tags = part.Tags(file, first_block);
    std::vector<std::uint64_t> children;
    for (const std::size_t other : of_pages_[part.page - pages_.data()]) {
      const TiffPart& child = parts_[other];
      if (!in_subdirectories_ || child.halvings == 0 || child.mask != part.mask) continue;
      children.push_back(
          static_cast<std::uint64_t>(file.AddChild(child.Tags(file, first_block)).Number()));
    }
    if (!children.empty()) tags[TIFFTAG_SUBIFD] = file.Offsets(children);
    file.AddPage(tags);
  }
}

TiffFrame TiffAssembly::DirectoriesLast(bool big) const {
  constexpr std::size_t kHead = TagWriter::kHeaderBytes;
  std::vector<std::uint8_t> bytes(kHead);
  TagWriter file(bytes, big, end_);
  AddDirectories(Chain(), file, kHead);
  return {{bytes.begin(), bytes.begin() + kHead}, {bytes.begin() + kHead, bytes.end()}};
}

TiffFrame TiffAssembly::DirectoriesFirst(std::span<const std::size_t> chain, bool big) const {
  std::vector<std::uint8_t> start(big ? 16 : 8);
  if (cloud_optimized())
    std::ranges::copy(CloudGhostArea(interleaves_masks()), std::back_inserter(start));
  std::vector<std::size_t> entries;
  std::vector<std::uint8_t> head = start;
  TagWriter trial(head, big);
  for (const std::size_t part : chain) entries.push_back(parts_[part].Tags(trial, 0).size());
  // The first round finds where the blocks begin.
  std::size_t first_block = 0;
  for (int round = 0; round < 2; ++round) {
    head = start;
    TagWriter file(head, big);
    for (const std::size_t count : entries) file.ReservePage(count);
    AddDirectories(chain, file, first_block);
    first_block = RoundUp<std::size_t>(head.size(), 16);
    head.resize(first_block);
  }
  return {std::move(head), {}};
}

// ImageJ's own form for a stack past 4 GiB: a directory for the first page, which the others
// follow.
bool TiffAssembly::MayHaveOneDirectory() const {
  const TiffPart& first = parts_.front();
  const std::string text =
      first.description.empty()
          ? TextIn(first.page->metadata.NativeAs<TiffTags>().tags, TIFFTAG_IMAGEDESCRIPTION)
          : first.description;
  const auto is_alike = [&](const TiffPart& part) {
    return part.storage.shape == first.storage.shape && !part.storage.tiled &&
           part.storage.planes == 1 && part.bits() >= 8;
  };
  return IsImageJ(text) && ImageJNumber(text, "images") == static_cast<double>(parts_.size()) &&
         parts_.size() == pages_.size() && !compressed() && std::ranges::all_of(parts_, is_alike);
}

// ImageJ cannot open a BigTIFF, so only a file that a plain one's offsets cannot reach becomes one.
TiffFrame TiffAssembly::Frame() const {
  constexpr std::size_t kReach = std::numeric_limits<std::uint32_t>::max();
  const auto whole = [&](bool big) {
    return cloud_optimized() ? DirectoriesFirst(Chain(), big) : DirectoriesLast(big);
  };
  if (end_ < kReach) {
    TiffFrame frame = whole(false);
    if (frame.head.size() + end_ + frame.tail.size() <= kReach) return frame;
  }
  if (MayHaveOneDirectory()) {
    TiffFrame frame = DirectoriesFirst(std::array{std::size_t{0}}, false);
    if (frame.head.size() + parts_.front().storage.shape.bytes() <= kReach) return frame;
  }
  return whole(true);
}

std::span<std::byte> TiffAssembly::OpenFile(Encoded& file, std::span<std::byte> room) const {
  const auto [head, tail] = Frame();
  file.shape = pages_.front().pixels.shape;
  file.bytes = head;
  file.bytes.insert(file.bytes.end(), tail.begin(), tail.end());
  const std::span blocks = OpenGap(file, head.size(), end_, room);
  // The room may hold anything, and Place may have skipped some of it.
  for (const TiffPart& part : parts_) {
    const std::size_t start = part.offsets.front();
    std::ranges::fill(blocks.first(start).last(std::min<std::size_t>(start, 2)), std::byte{0});
  }
  return blocks;
}

}  // namespace sluice::codecs
