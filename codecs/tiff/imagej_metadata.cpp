// The data is a header and then the items, and the other tag has the length of each of these. The
// header is a signature, and for each kind its code and its count of items.

#include "codecs/tiff/imagej_metadata.h"

#include <tiff.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "codecs/metadata/photo_change.h"
#include "codecs/support/file_view.h"
#include "codecs/tiff/free_fields.h"
#include "codecs/tiff/imagej.h"
#include "codecs/tiff/imagej_roi.h"
#include "codecs/tiff/slices.h"
#include "common/base/text.h"

namespace sluice::codecs {
namespace {

constexpr std::uint32_t ImageJCode(std::string_view letters) {
  std::uint32_t code = 0;
  for (const char letter : letters) code = code << 8 | letter;
  return code;
}

constexpr std::uint32_t kImageJSignature = ImageJCode("IJIJ");
constexpr std::uint32_t kImageJInfo = ImageJCode("info");
constexpr std::uint32_t kImageJLabels = ImageJCode("labl");
constexpr std::uint32_t kImageJProperties = ImageJCode("prop");
constexpr std::uint32_t kImageJRanges = ImageJCode("rang");
constexpr std::uint32_t kImageJLuts = ImageJCode("luts");
constexpr std::uint32_t kImageJSelection = ImageJCode("roi ");
constexpr std::uint32_t kImageJOverlay = ImageJCode("over");

struct ImageJKind {
  std::uint32_t code;
  std::size_t word;  // The bytes that the file's order reverses: UTF-16, doubles, or none.
  std::string_view name;
};

// Any other kind is a plot's or a plug-in's own.
constexpr std::array<ImageJKind, 7> kImageJKinds{{{kImageJInfo, 2, "info"},
                                                  {kImageJLabels, 2, "slice label"},
                                                  {kImageJProperties, 2, "list of properties"},
                                                  {kImageJRanges, 8, "display range"},
                                                  {kImageJLuts, 1, "lookup table"},
                                                  {kImageJSelection, 1, "ROI"},
                                                  {kImageJOverlay, 1, "overlay"}}};
constexpr ImageJKind kOtherImageJKind{0, 1, "plot's or plug-in's data"};

const ImageJKind& ImageJKindOf(std::uint32_t code) {
  const auto* const found = std::ranges::find(kImageJKinds, code, &ImageJKind::code);
  return found == kImageJKinds.end() ? kOtherImageJKind : *found;
}

}  // namespace

ImageJMetadata ImageJMetadata::Take(Directory& page, std::endian order, Warnings& warnings) {
  ImageJMetadata metadata;
  if (page.contains(kDataTag) && !metadata.Parse(page[kLengthsTag], page[kDataTag].bytes, order)) {
    metadata.kinds_.clear();
    warnings.emplace_back("ImageJ's lookup tables, labels and ROIs were dropped: they are damaged");
  }
  page.erase(kLengthsTag);
  page.erase(kDataTag);
  return metadata;
}

bool ImageJMetadata::Parse(const Tag& lengths, std::string_view data, std::endian order) {
  std::size_t next = 0;
  const auto take = [&]() -> std::optional<std::string_view> {
    const double length = lengths.Number(next++);
    if (std::isnan(length) || length < 0 || length > static_cast<double>(data.size()))
      return std::nullopt;
    const std::string_view part = data.substr(0, static_cast<std::size_t>(length));
    data.remove_prefix(part.size());
    return part;
  };
  const std::string_view header = take().value_or("");
  if (AsNumber(header.substr(0, 4), order) != kImageJSignature) return false;
  for (std::size_t at = 4; at + 8 <= header.size(); at += 8) {
    const std::uint32_t code = AsNumber(header.substr(at, 4), order);
    const std::size_t word = order == std::endian::big ? ImageJKindOf(code).word : 1;
    for (std::uint32_t left = AsNumber(header.substr(at + 4, 4), order); left > 0; --left) {
      const std::optional<std::string_view> stored = take();
      if (!stored) return false;
      std::string& item = kinds_[code].emplace_back(*stored);
      for (std::size_t i = 0; i + word <= item.size(); i += word)
        std::ranges::reverse(item.data() + i, item.data() + i + word);
    }
  }
  return true;
}

void ImageJMetadata::Put(Directory& page) const {
  if (kinds_.empty()) return;
  std::vector<std::uint64_t> header{kImageJSignature};
  std::vector<std::uint64_t> lengths{4 + 8 * kinds_.size()};
  std::string data;
  for (const auto& [code, items] : kinds_) {
    header.insert(header.end(), {code, items.size()});
    for (const std::string& item : items) {
      lengths.push_back(item.size());
      data += item;
    }
  }
  page[kLengthsTag] = Tag::Integers(TIFF_LONG, lengths);
  page[kDataTag] = {TIFF_BYTE, Tag::Integers(TIFF_LONG, header).bytes + data};
}

std::size_t ImageJMetadata::bytes() const {
  std::size_t sum = 0;
  for (const auto& [code, items] : kinds_) {
    for (const std::string& item : items) sum += sizeof(std::string) + item.size();
  }
  return sum;
}

bool ImageJMetadata::NeedsPlainStack() const {
  return std::ranges::any_of(
      std::array{kImageJLabels, kImageJProperties, kImageJSelection, kImageJOverlay},
      [&](std::uint32_t code) { return kinds_.contains(code); });
}

void ImageJMetadata::RemoveTexts() {
  for (const std::uint32_t code : {kImageJInfo, kImageJLabels, kImageJProperties})
    kinds_.erase(code);
}

void ImageJMetadata::Follow(const PageChange& change, Warnings& warnings) {
  if (change.changes_channels()) {
    if (kinds_.erase(kImageJLuts) + kinds_.erase(kImageJRanges) > 0) {
      warnings.emplace_back(
          "ImageJ's lookup tables and display ranges were dropped: the channels changed");
    }
    // Each sample of 16-bit colour is a slice to ImageJ, with a label of its own.
    const std::size_t pages = change.all_pages != nullptr ? change.all_pages->size() : 1;
    if (kinds_.contains(kImageJLabels) && kinds_[kImageJLabels].size() > pages) {
      kinds_.erase(kImageJLabels);
      warnings.emplace_back("ImageJ's slice labels were dropped: the channels changed");
    }
  }
  FollowRanges(change, warnings);
  FollowInfo(change, warnings);
  if (change.moves()) MoveRois(change, warnings);
  const bool same_picture = !change.moves() && !change.moves_slices() && change.from == change.to &&
                            !change.changes_channels() && change.values.copied;
  const auto opaque = [](const auto& kind) { return ImageJKindOf(kind.first).code == 0; };
  if (!same_picture && std::erase_if(kinds_, opaque) > 0)
    warnings.emplace_back("the data of an ImageJ plot or plug-in was dropped: the picture changed");
}

void ImageJMetadata::FollowDepth(const std::optional<ImageJStack>& stack, const PageChange& change,
                                 Warnings& warnings) {
  if (kinds_.contains(kImageJLabels) && !(stack && PickLabels(*stack, change))) {
    kinds_.erase(kImageJLabels);
    warnings.emplace_back("ImageJ's slice labels were dropped: the slices changed");
  }
  for (const std::uint32_t code : {kImageJSelection, kImageJOverlay}) {
    auto rois = kinds_.extract(code);
    if (rois.empty()) continue;
    for (std::string& roi : rois.mapped()) {
      if (stack && MoveImageJRoiInDepth(roi, *stack, change)) {
        kinds_[code].push_back(std::move(roi));
      } else {
        WarnOnce(warnings, "some of ImageJ's ROIs were dropped: they are not in the result");
      }
    }
  }
}

bool ImageJMetadata::PickLabels(const ImageJStack& stack, const PageChange& change) {
  std::vector<std::string>& labels = kinds_[kImageJLabels];
  if (!KeepsSlicesApart(change) || labels.size() > stack.channels * stack.slices * stack.frames)
    return false;
  const std::size_t depth = change.depth.to;
  std::vector<std::string> picked(stack.channels * depth * stack.frames);
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const std::size_t slice = i / stack.channels % stack.slices;
    const std::size_t frame = i / stack.channels / stack.slices;
    if (const std::optional<int> now = SliceInResult(change, static_cast<double>(slice)))
      picked[(frame * depth + *now) * stack.channels + i % stack.channels] = std::move(labels[i]);
  }
  labels = std::move(picked);
  return true;
}

void ImageJMetadata::FollowRanges(const PageChange& change, Warnings& warnings) {
  if (!kinds_.contains(kImageJRanges)) return;
  const std::optional<LinearMap> map = ImageJSampleMap(change);
  if (!map) {
    kinds_.erase(kImageJRanges);
    return WarnOnce(warnings, kImageJRangeWarning);
  }
  for (std::string& item : kinds_[kImageJRanges]) {
    std::vector<double> limits = Tag{TIFF_DOUBLE, item}.Numbers();
    for (double& limit : limits) limit = ToResult(*map, limit);
    item = Tag::Doubles(limits).bytes;
  }
}

// The info is free text in UTF-16, but Bio-Formats fills it with lines of NAME = VALUE.
void ImageJMetadata::FollowInfo(const PageChange& change, Warnings& warnings) {
  if (!kinds_.contains(kImageJInfo)) return;
  for (std::string& info : kinds_[kImageJInfo]) {
    std::string narrow;
    for (std::size_t at = 0; at + 1 < info.size(); at += 2) {
      narrow += info[at + 1] == 0 ? info[at] : '?';
    }
    std::string kept;
    for (const std::string_view line : Split(narrow, '\n')) {
      const std::size_t equals = line.find('=');
      if (equals != std::string_view::npos &&
          IsStaleField(line.substr(0, equals), line.substr(equals + 1), change)) {
        WarnOnce(
            warnings,
            "sizes, places or ranges in ImageJ's info were dropped: they do not fit the result");
      } else {
        kept += info.substr(2 * (line.data() - narrow.data()), 2 * (line.size() + 1));
      }
    }
    info = std::move(kept);
  }
}

void ImageJMetadata::MoveRois(const PageChange& change, Warnings& warnings) {
  for (const std::uint32_t code : {kImageJSelection, kImageJOverlay}) {
    auto rois = kinds_.extract(code);
    if (rois.empty()) continue;
    for (std::string& roi : rois.mapped()) {
      if (MoveImageJRoi(roi, change)) {
        kinds_[code].push_back(std::move(roi));
      } else if (const Effects cause = EffectsOf(change) & (effect::kResize | effect::kTurn)) {
        WarnOnce(warnings, std::string("ImageJ's ROIs were dropped: ").append(CauseOf(cause)));
      } else {
        WarnOnce(warnings, "some of ImageJ's ROIs were dropped: they are not in the result");
      }
    }
  }
}

void ImageJMetadata::WarnOfLoss(const FormatInfo& written, Warnings& warnings) const {
  for (const auto& [code, items] : kinds_)
    WarnOnce(warnings, NotWritten(std::string("ImageJ ").append(ImageJKindOf(code).name), written));
}

}  // namespace sluice::codecs
