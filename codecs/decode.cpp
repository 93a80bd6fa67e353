#include <algorithm>
#include <format>

#include "codecs/codec_table.h"
#include "codecs/codecs.h"
#include "codecs/planning/volumes.h"
#include "common/base/text.h"
#include "sluice/status.h"

namespace sluice::codecs {
namespace {

const FormatInfo* FormatWithoutSignature(std::span<const std::byte> file) {
  if (file.empty()) throw Error(Reason::kNotAnImage, "the file is empty");
  std::vector<std::string> titles;
  for (const Codec& codec : kCodecs) {
    if (codec.reader->is_wrapped != nullptr && codec.reader->is_wrapped(file)) return codec.format;
    if (codec.reader->refuse_variant != nullptr) codec.reader->refuse_variant(file);
    titles.emplace_back(codec.format->title);
  }
  throw Error(Reason::kNotAnImage,
              std::format("the file is not a {} or {} image",
                          Join(std::span(titles).first(titles.size() - 1)), titles.back()));
}

}  // namespace

FileInfo Probe(std::span<const std::byte> file, const ProbeOptions& options) {
  const FormatInfo* format = FormatOfContent(file);
  if (format == nullptr) format = FormatWithoutSignature(file);
  FileInfo info = CodecOf(*format).reader->probe(file, options);
  const auto is_bool = [](const PageInfo& page) { return page.shape.type == SampleType::kBool; };
  if (!options.keep_bool && std::ranges::any_of(info.pages, is_bool)) {
    ProbeOptions widening = options;
    widening.keep_type = false;
    return Probe(file, widening);
  }
  info.format = format;
  info.volume = options.volume;
  if (!options.keep_cmyk) std::ranges::for_each(info.pages, DescribeAsRgb);
  return info;
}

Warnings Decode(std::span<const std::byte> file, const FileInfo& info, std::span<Page> pages,
                const Control& control) {
  if (pages.empty() || pages.size() > info.pages.size() ||
      (info.volume && pages.size() < info.pages.size())) {
    throw Error(Reason::kInternal, "the file does not have the pages that are asked for");
  }
  ThrowIfCancelled(control);
  for (std::size_t i = 0; i < pages.size(); ++i) {
    pages[i].indices = info.pages[i].indices;
    pages[i].unit = info.pages[i].unit;
  }
  if (info.volume) {
    for (const SlicePlace& place : SlicePlacesOf(VolumesOf(info.pages)))
      pages[place.page].place = place;
  }
  Warnings warnings = CodecOf(*info.format).reader->decode(file, pages, control);
  for (std::size_t i = 0; i < pages.size(); ++i) CompleteMetadata(pages[i].metadata, info.pages[i]);
  for (Page& page : pages) page.metadata.format = info.format;
  return warnings;
}

}  // namespace sluice::codecs
