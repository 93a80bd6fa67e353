#include "codecs/planning/profiles.h"

#include <algorithm>
#include <list>
#include <mutex>
#include <string>

#include "codecs/codec.h"
#include "codecs/metadata/profile_transform.h"
#include "codecs/metadata/stated_colours.h"
#include "codecs/support/file_view.h"
#include "common/base/fields.h"
#include "common/formats/icc_header.h"

namespace sluice::codecs {
namespace {

// The latest transforms, for the whole process. A folder has few profiles, and images that share a
// transform share a launch. Thread-safe.
class TransformCache {
 public:
  std::shared_ptr<const ColourTransform> Get(std::string_view source, int colours,
                                             std::string_view target) {
    std::unique_lock lock(mutex_);
    const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
      return entry.colours == colours && entry.source == source && entry.target == target;
    });
    if (found != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, found);
      return found->transform;
    }
    lock.unlock();  // A grid takes a tenth of a second.
    Entry entry{std::string(source), colours, std::string(target),
                TransformBetween(source, colours, target)};
    lock.lock();
    bytes_ += entries_.emplace_front(std::move(entry)).bytes();
    auto transform = entries_.front().transform;
    for (; bytes_ > kMostBytes; entries_.pop_back()) bytes_ -= entries_.back().bytes();
    return transform;
  }

 private:
  static constexpr std::size_t kMostBytes = 64 << 20;

  struct Entry {
    [[nodiscard]] std::size_t bytes() const {
      return source.size() + target.size() + ColourTransform::kMostBytes;
    }

    std::string source;
    int colours;
    std::string target;
    std::shared_ptr<const ColourTransform> transform;
  };

  std::mutex mutex_;
  std::list<Entry> entries_;
  std::size_t bytes_ = 0;
};

// It is never destroyed, as the GPU's runtime may have ended by then.
TransformCache& Transforms() {
  static auto& cache = *new TransformCache;
  return cache;
}

std::shared_ptr<const ColourTransform> TransformFor(const Plan& plan, const Metadata& metadata,
                                                    std::string_view target, Warnings& warnings) {
  const Channels channels = plan.ChannelsOf(kInput);
  const int colours = std::max(1, channels.layout.ColoursAmong(channels.count));
  const std::vector<std::uint8_t> stated = StatedProfile(metadata);
  const std::vector<std::uint8_t>& embedded = metadata.icc;
  if (!stated.empty() && ProfileColours(stated) == colours) {
    if (auto transform = Transforms().Get(AsText(stated), colours, target)) return transform;
  }
  if (!stated.empty() || (!embedded.empty() && ProfileColours(embedded) != colours)) {
    WarnOnce(warnings,
             "its colour profile is damaged or for other colours, so it was taken for sRGB");
  } else if (colours == 4 && plan.converts) {
    WarnOnce(warnings, kCmykWarning);
  }
  auto transform = Transforms().Get({}, colours, target);
  if (transform == nullptr)
    throw Error(Reason::kBadOption, "lcms2 cannot convert this image to the profile",
                fields::kProfile);
  return transform;
}

}  // namespace

void CheckProfile(const Options& options) {
  if (!options.profile || Transforms().Get({}, 3, options.profile->icc) != nullptr) return;
  throw Error(Reason::kBadOption,
              "lcms2 cannot convert colours to this profile: it is damaged, or only describes a "
              "scanner or a camera",
              fields::kProfile);
}

void ApplyProfile(const Chain& chain, std::shared_ptr<const Plan>& plan, Metadata& metadata,
                  Warnings& warnings) {
  const std::optional<Profile>& profile = chain.options().profile;
  const std::string_view target = profile ? std::string_view(profile->icc) : "";
  if (plan->uses_transform) {
    ImageKind kind = plan->kind;
    kind.transform = TransformFor(*plan, metadata, target, warnings);
    plan = chain.PlanFor(kind);
  }
  if (plan->converts) metadata.icc = target.empty() ? SrgbProfile() : AsBytes(target);
}

}  // namespace sluice::codecs
