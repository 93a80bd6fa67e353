#include "server/pipeline/reference_store.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <format>
#include <optional>
#include <tuple>
#include <utility>

#include "codecs/planning/reference_image.h"
#include "common/base/fields.h"

namespace sluice::server {
namespace {

struct CountedFile {
  Lease lease;
  std::string bytes;
};

// A client takes kTooLarge before `accepted` for a busy server, and would try again.
[[noreturn]] void RefuseReference(const Error& error) {
  if (error.status().retryable()) throw error;
  throw Error(Reason::kBadStep, error.what(), fields::kSteps);
}

bool SameStep(const Step& one, const Step& other) {
  const auto same = [](const Reference& first, const Reference& second) {
    return first.key == second.key && first.file == second.file;
  };
  return one.text == other.text && one.taps == other.taps &&
         std::ranges::equal(one.references, other.references, same);
}

// The binding stops the build where Options gains a field that this lacks.
auto ComparableOptions(const Options& options) {
  const auto& [implementation, border, border_value, alpha, output_type, nodata, palette, frames,
               extensions, keep_type, linear, profile, exact_nodata, volume] = options;
  return std::tuple(implementation, border, border_value, alpha, output_type, nodata.has_value(),
                    std::bit_cast<std::uint32_t>(nodata.value_or(0)), palette, frames, extensions,
                    keep_type, linear, exact_nodata, volume,
                    profile ? std::optional<std::string_view>(profile->icc) : std::nullopt);
}

template <class Item>
std::vector<std::shared_ptr<Item>> StillInUse(std::vector<std::weak_ptr<Item>>& items) {
  std::vector<std::shared_ptr<Item>> alive;
  for (const auto& weak : items) {
    if (auto item = weak.lock()) alive.push_back(std::move(item));
  }
  items.assign(alive.begin(), alive.end());
  return alive;
}

}  // namespace

ReferenceStore::Upload::Upload(ReferenceStore& store, std::uint64_t length)
    : store_(&store), length_(length), same_so_far_(store.FilesOfLength(length)) {
  try {
    store.limits_.CheckFileBytes(length);
  } catch (const Error& error) {
    RefuseReference(Error(error.reason(), std::format("a reference: {}", error.what())));
  }
}

void ReferenceStore::Upload::Append(std::string_view bytes) {
  const File earlier = same_so_far_.empty() ? nullptr : same_so_far_.front();
  std::erase_if(same_so_far_, [&](const File& file) {
    return file->compare(received_, bytes.size(), bytes) != 0;
  });
  if (same_so_far_.empty() && own_ == nullptr) {
    const auto counted = std::make_shared<CountedFile>(store_->Count(length_, 0));
    own_ = {counted, &counted->bytes};
    own_->reserve(length_);
    if (earlier != nullptr) own_->append(*earlier, 0, received_);
  }
  if (own_ != nullptr) own_->append(bytes);
  received_ += bytes.size();
}

ReferenceStore::File ReferenceStore::Upload::Finish() && {
  if (own_ == nullptr) return same_so_far_.front();
  // Another stream may have sent the same meanwhile.
  for (const File& file : store_->FilesOfLength(length_)) {
    if (*file == *own_) return file;
  }
  const std::scoped_lock lock(store_->mutex_);
  store_->files_.emplace_back(own_);
  return std::move(own_);
}

std::vector<ReferenceStore::File> ReferenceStore::FilesOfLength(std::uint64_t length) {
  std::unique_lock lock(mutex_);
  std::vector<File> files = StillInUse(files_);
  lock.unlock();
  std::erase_if(files, [&](const File& file) { return file->size() != length; });
  return files;
}

void ReferenceStore::CheckFits(std::size_t bytes) const {
  if (bytes <= budget_->capacity()) return;
  throw Error(Reason::kBadStep,
              DescribeExcess("the references would take at least", static_cast<double>(bytes),
                             budget_->capacity(), "--reference-mib"),
              fields::kSteps);
}

Lease ReferenceStore::Count(std::size_t more, std::size_t held) const {
  CheckFits(held + Budget::WholeGrains(more));
  if (std::optional<Lease> lease = budget_->TryLend(more)) return std::move(*lease);
  throw Error(Reason::kOutOfMemory,
              "there is no room for more references just now (--reference-mib)");
}

ReferenceStore::File ReferenceStore::Keep(const File& file) {
  const std::string_view bytes = file != nullptr ? std::string_view(*file) : std::string_view();
  for (const File& kept : FilesOfLength(bytes.size())) {
    if (kept == file) return file;
  }
  Upload upload(*this, bytes.size());
  upload.Append(bytes);
  return std::move(upload).Finish();
}

ReferenceImage ReferenceStore::Decode(std::string_view file, std::size_t held) const try {
  const std::span bytes = std::as_bytes(std::span(file));
  const codecs::FileInfo info =
      codecs::ProbeReference(bytes, [this](std::size_t count) { limits_.CheckPages(count); });
  const Shape shape = info.pages.front().shape;
  limits_.CheckShape(shape);
  const std::size_t count = info.pages.size();
  limits_.CheckStackBytes(count * shape.bytes());
  const std::size_t floats = count * shape.samples();
  const Lease meanwhile =
      Count(count * shape.bytes() +
                std::max(floats * sizeof(float), codecs::CodingBytes(*info.format, shape)),
            held);
  return codecs::DecodeReference(bytes, info);
} catch (const Error& error) {
  RefuseReference(error);
}

std::shared_ptr<const ReferenceStore::Built> ReferenceStore::Find(const std::vector<Step>& steps,
                                                                  const Options& options) {
  std::unique_lock lock(mutex_);
  const std::vector<std::shared_ptr<const Built>> all = StillInUse(chains_);
  lock.unlock();
  const auto found = std::ranges::find_if(all, [&](const auto& built) {
    return std::ranges::equal(built->steps, steps, SameStep) &&
           ComparableOptions(built->options) == ComparableOptions(options);
  });
  return found == all.end() ? nullptr : *found;
}

std::shared_ptr<const ReferenceStore::Built> ReferenceStore::Add(
    std::shared_ptr<const Built> built) {
  if (auto equal = Find(built->steps, built->options)) return equal;
  const std::scoped_lock lock(mutex_);
  chains_.emplace_back(built);
  return built;
}

}  // namespace sluice::server
