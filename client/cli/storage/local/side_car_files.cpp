#include "client/cli/storage/local/side_car_files.h"

#include <sys/xattr.h>
#include <unistd.h>

#include <format>

#include "client/cli/file_identity.h"
#include "client/cli/filter/side_cars.h"
#include "client/cli/fs.h"
#include "client/cli/storage/local/result_stamp.h"

namespace sluice::cli {
namespace {

// Marks a result beside which side-cars were written, so that no other costs a search for them.
constexpr const char* kSideCarsAttribute = "user.sluice.side-cars";

}  // namespace

std::vector<std::unique_ptr<AtomicFile>> SideCarFiles::Write(const std::vector<SideCarCopy>& copies,
                                                             const AtomicFile& result,
                                                             Report& report) {
  std::vector<std::unique_ptr<AtomicFile>> files;
  for (const SideCarCopy& copy : copies) {
    if (!Claim(copy, report)) continue;
    files.push_back(std::make_unique<AtomicFile>(copy.path));
    WriteStamped(*files.back(), Bytes({copy.bytes}, nullptr), 0);
  }
  const bool had_some = getxattr(result.path().c_str(), kSideCarsAttribute, nullptr, 0) >= 0;
  if ((had_some && WarnOfLeftovers(result.path(), report)) || !copies.empty()) {
    fsetxattr(result.descriptor(), kSideCarsAttribute, "1", 1, 0);
  }
  return files;
}

bool SideCarFiles::WarnOfLeftovers(const fs::path& result, Report& report) {
  const auto exists = [](const fs::path& path) { return access(path.c_str(), F_OK) == 0; };
  bool found = false;
  for (const SideCar& side_car : SideCarsOf(result, SideCarKinds(), exists)) {
    if (IsWorldFileOfOther(side_car, result) || !StampOf(side_car.path)) continue;
    found = true;
    const std::scoped_lock lock(mutex_);
    if (side_car.kind.lasts == SideCarKind::Lasts::kAlways ||
        claimed_.contains(absl::HashOf(side_car.path.native())))
      continue;
    report.warnings.push_back(
        std::format("an earlier run's side-car may not be true of this result: delete {}",
                    side_car.path.string()));
  }
  return found;
}

bool SideCarFiles::Claim(const SideCarCopy& copy, Report& report) {
  const auto& [source, path, bytes] = copy;
  const std::size_t digest = absl::HashOf(AsText(bytes));
  std::unique_lock lock(mutex_);
  const auto [claim, first] = claimed_.try_emplace(absl::HashOf(path.native()), digest);
  const bool same_as_claimed = claim->second == digest;
  lock.unlock();
  std::error_code ignored;
  if (first && !fs::exists(fs::symlink_status(path, ignored))) return true;
  if (first ? HasSameBytes(path, Bytes({bytes}, nullptr)) : same_as_claimed) return false;
  // Only an earlier run's copy is replaced, and not where this run may read it.
  const bool may_be_read = IdentityOf(FolderAbove(path)) == IdentityOf(FolderAbove(source));
  if (first && IsAsStamped(path) && !may_be_read) return true;
  report.warnings.push_back(
      std::format("a side-car was left out: {} is another file's", path.string()));
  return false;
}

}  // namespace sluice::cli
