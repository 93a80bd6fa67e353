#include "client/cli/filter/preview.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <format>
#include <functional>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "client/cli/files.h"
#include "client/cli/filter/contact_sheet.h"
#include "client/cli/filter/members.h"
#include "client/cli/flag_names.h"
#include "client/cli/fs.h"
#include "client/cli/helper_requests.h"
#include "client/cli/storage/local/result_stamp.h"
#include "client/cli/storage/tar/tar_reader.h"

namespace sluice::cli {
namespace {

constexpr std::size_t kPreviewedImages = 4;
constexpr std::size_t kPreviewCandidates = 16;  // More than are shown, as some may fail.
constexpr const char* kThumbnailStep = "resize:width=480,height=480,enlarge=0";

// The first inputs by name, since a folder lists its files in no fixed order.
std::map<fs::path, Entry> FirstInputs(Inputs& inputs) {
  std::map<fs::path, Entry> first;
  const Entries next = inputs.OfOwnShard();
  while (const std::optional<Entry> found = next()) {
    if (first.size() == kPreviewCandidates && found->path > first.rbegin()->first) continue;
    if (HasResult(*found)) first.emplace(found->path, *found);
    if (first.size() > kPreviewCandidates) first.erase(first.rbegin()->first);
  }
  return first;
}

// Gets an image's name and a function that reads it, and says whether it wants another.
using ImageVisitor = std::function<bool(const fs::path&, const std::function<Bytes()>&)>;

bool VisitMembers(const FilterCommand& command, const Entry& tar, Source& source,
                  std::uint64_t max_bytes, const ImageVisitor& visit) {
  TarReader reader(source.Open(tar.path));
  while (const std::optional<TarHeader> header = reader.Next()) {
    if (!header->is_file() || !IsFilteredMember(command, header->name())) continue;
    const auto read = [&, size = header->size()] {
      CheckFileSize(size, max_bytes);
      const Buffer buffer = OnHeap(size);
      reader.Read(buffer.data());
      return buffer.bytes();
    };
    if (!visit(MemberEntry(tar, header->name()).path, read)) return false;
  }
  return true;
}

void VisitImages(const FilterCommand& command, Inputs& inputs, std::uint64_t max_bytes,
                 const ImageVisitor& visit) {
  for (const auto& [path, input] : FirstInputs(inputs)) {
    Source& source = inputs.SourceOf(path);
    const auto read = [&] {
      Loaded loaded;
      source.Read(input, max_bytes, OnHeap, [&](Loaded given) { loaded = std::move(given); });
      source.Finish();
      if (loaded.failure) std::rethrow_exception(loaded.failure);
      return loaded.bytes;
    };
    try {
      if (!(input.kind == Entry::Kind::kTar ? VisitMembers(command, input, source, max_bytes, visit)
                                            : visit(path, read)))
        return;
    } catch (const FileError& error) {
      if (!visit(path, [&]() -> Bytes { throw error; })) return;
    }
  }
}

// Copies a result's bytes out, to free the shared memory that the next result may wait for.
std::vector<std::byte> TakeBytes(Result& result) {
  return std::exchange(result.bytes, {}).ToVector();
}

// TIFF holds any samples, and without EXIF the server turns the picture upright.
constexpr Encoding kUprightTiff{.format = Format::kTiff, .strip = {.exif = true}};

// Ends a TIFF's list of pages after the first, since a stack cannot become raw pixels. That
// page's description goes too, as it may count the pages.
void KeepFirstPage(std::span<std::byte> tiff) {
  const auto field = [&](std::size_t offset, std::size_t size) {
    if (offset > tiff.size() || size > tiff.size() - offset) {
      throw Error(Reason::kInternal, "the server's TIFF is cut short");
    }
    return tiff.subspan(offset, size);
  };
  const auto number = [&](std::size_t offset, std::size_t size) {
    std::size_t value = 0;
    std::memcpy(&value, field(offset, size).data(), size);
    return value;
  };
  constexpr std::size_t kClassicLittleEndian = 0x2a4949;
  constexpr std::size_t kTagBytes = 12;
  constexpr std::size_t kDescription = 270;
  if (number(0, 4) != kClassicLittleEndian) throw Error(Reason::kTooLarge, "it has too many pages");
  const std::size_t page = number(4, 4);
  const std::size_t end = page + 2 + number(page, 2) * kTagBytes;
  for (std::size_t tag = page + 2; tag < end; tag += kTagBytes) {
    if (number(tag, 2) != kDescription) continue;
    // The tag's count and value: one NUL.
    constexpr std::array<std::uint32_t, 2> kEmptyText{1, 0};
    std::memcpy(field(tag + 4, sizeof kEmptyText).data(), kEmptyText.data(), sizeof kEmptyText);
  }
  std::ranges::fill(field(end, 4), std::byte{0});
}

FloatImage Thumbnail(const Bytes& file, const Options& options, Job& job) {
  std::vector<Step> steps{{.text = kThumbnailStep}};
  if (options.volume) steps.insert(steps.begin(), {.text = "crop:depth=1"});
  Result small = FilterOne(
      job, {.bytes = file,
            .recipe = {std::move(steps),
                       Options{.nodata = options.nodata, .volume = options.volume}, kUprightTiff}});
  std::vector<std::byte> tiff = TakeBytes(small);
  if (small.report.pages > 1) KeepFirstPage(tiff);
  FloatImage image = DecodeAsFloats(job, std::move(tiff));
  image.shape.type = small.report.shape.type;
  return image;
}

Thumbnails BeforeAndAfter(const Bytes& file, const Recipe& recipe, Job& job) {
  Input input{.bytes = file};
  // An array does not say whether its first axis is still the depth.
  if (recipe.encoding.format == Format::kRaw || recipe.options.volume)
    input.recipe.encoding = kUprightTiff;
  Result result = FilterOne(job, std::move(input));
  const Bytes after(TakeBytes(result));
  return {Thumbnail(file, recipe.options, job), Thumbnail(after, recipe.options, job)};
}

}  // namespace

bool WritePreview(const FilterCommand& command, Inputs& inputs, std::uint64_t max_file_bytes,
                  Job& job, Console& console) {
  AtomicFile file(command.preview);
  std::vector<Thumbnails> pairs;
  bool complete = true;
  std::size_t tried = 0;
  VisitImages(command, inputs, max_file_bytes, [&](const fs::path& path, const auto& read) {
    try {
      pairs.push_back(BeforeAndAfter(read(), command.recipe, job));
    } catch (const Error& error) {
      if (error.reason() == Reason::kUnavailable) throw;
      console.Say(std::format("{}: not in the preview: {}", path.native(),
                              FlagNames::OfFilter().Message(error.status())));
      complete = false;
    }
    return pairs.size() < kPreviewedImages && ++tried < kPreviewCandidates;
  });
  if (pairs.empty()) {
    console.Say("no images for the preview");
    return false;
  }
  Input sheet = DrawContactSheet(pairs);
  sheet.recipe = {std::vector<Step>{{.text = "identity"}}, Options{},
                  Encoding{.format = Format::kPng}};
  WriteStamped(file, FilterOne(job, std::move(sheet)).bytes, RecipeDigest(command.recipe));
  file.Commit();
  return complete;
}

}  // namespace sluice::cli
