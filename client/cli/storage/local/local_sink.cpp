#include "client/cli/storage/local/local_sink.h"

#include <fcntl.h>

#include <algorithm>
#include <iterator>
#include <mutex>
#include <tuple>
#include <utility>

#include "client/cli/fs.h"
#include "client/cli/storage/local/result_stamp.h"
#include "client/cli/storage/local/side_car_files.h"
#include "client/cli/storage/names.h"

namespace sluice::cli {
namespace {

// The format of an input's result. Null where it cannot be known.
const FormatInfo* ResultFormatOf(const fs::path& input, const Recipe& recipe) {
  if (recipe.encoding.format) return &InfoOf(*recipe.encoding.format);
  std::error_code ignored;
  const FormatInfo* own = fs::is_regular_file(input, ignored) ? FormatOfFile(input) : nullptr;
  return own != nullptr ? &InfoOf(own->default_output) : nullptr;
}

class StampedStream final : public OutputStream {
 public:
  StampedStream(std::unique_ptr<AtomicFile> file, std::uint32_t recipe, Committer& committer,
                std::vector<std::string> warnings)
      : file_(std::move(file)),
        recipe_(recipe),
        committer_(committer),
        warnings_(std::move(warnings)) {}

  void Write(std::span<const std::byte> bytes) override {
    checksum_ = WriteAndSum(*file_, Bytes({bytes}, nullptr), checksum_);
    // The disk works meanwhile, so that the last sync is short.
    constexpr std::uint64_t kSyncedBytes = 8 << 20;
    written_ += bytes.size();
    if (written_ % kSyncedBytes < bytes.size())
      sync_file_range(file_->descriptor(), 0, 0, SYNC_FILE_RANGE_WRITE);
  }

  void Commit(Outcome& outcome) override {
    SetStamp(*file_, recipe_, checksum_);
    std::ranges::move(warnings_, std::back_inserter(outcome.report.warnings));
    committer_.Add(std::move(file_), std::move(outcome));
  }

 private:
  std::unique_ptr<AtomicFile> file_;
  const std::uint32_t recipe_;
  Committer& committer_;
  std::vector<std::string> warnings_;
  std::uint32_t checksum_ = 0;
  std::uint64_t written_ = 0;
};

class LocalSink final : public Sink {
 public:
  LocalSink(const FilterCommand& command, Destination& destination, Committer& committer, Done done)
      : destination_(destination),
        output_(destination.output()),
        recipe_(RecipeDigest(output_.recipe)),
        tar_recipe_(RecipeDigest(output_.recipe, command.members)),
        committer_(committer),
        done_(std::move(done)) {}

  fs::path Claim(const Entry& input) override { return destination_.Claim(input); }

  void CheckIsNoInput(const Route& route) override {
    if (output_.target != Target::kPipe) destination_.CheckIsNoInput(route.output, route.input);
  }

  void CheckIsNoOriginal(const Route& route) override {
    std::ignore = destination_.CheckIsNoOriginal(route.output, {});
  }

  std::optional<fs::path> FindUnreadOriginal() override {
    return destination_.FindUnreadOriginal();
  }

  Existing Find(const Route& route) override {
    const fs::path& path = route.output;
    if (std::error_code ignored;
        output_.target == Target::kPipe || !fs::is_regular_file(path, ignored))
      return Existing::kNone;
    if (IsTarName(path) ? !IsWholeTar(path)
                        : !IsWholeResult(path, ResultFormatOf(route.input, output_.recipe)))
      return Existing::kDamaged;
    const std::optional<ResultStamp> stamp = StampOf(path);
    return stamp && stamp->recipe != (IsTarName(path) ? tar_recipe_ : recipe_)
               ? Existing::kOfOtherRecipe
               : Existing::kWhole;
  }

  void Write(const Route& route, Bytes bytes, std::vector<SideCarCopy> side_cars,
             Outcome& outcome) override {
    const Clock::time_point start = Clock::now();
    if (output_.target == Target::kPipe) {
      WriteStandardOutput(bytes);
      outcome.write = Clock::now() - start;
      return done_(outcome);
    }
    std::unique_ptr<AtomicFile> file = Create(route.output, bytes, outcome.report.warnings);
    WriteStamped(*file, bytes, recipe_);
    bytes = {};  // Its shared memory need not wait for the disk.
    auto copies = side_cars_.Write(side_cars, *file, outcome.report);
    outcome.write = Clock::now() - start;
    committer_.Add(std::move(file), std::move(outcome), std::move(copies));
  }

  std::unique_ptr<AtomicFile> Begin(const Route& route, Outcome& outcome) override {
    return Create(route.output, {}, outcome.report.warnings);
  }

  void WriteBegun(const Route& /*route*/, std::unique_ptr<AtomicFile> file,
                  std::vector<SideCarCopy> side_cars, Outcome& outcome) override {
    Stamp(*file, recipe_);
    auto copies = side_cars_.Write(side_cars, *file, outcome.report);
    committer_.Add(std::move(file), std::move(outcome), std::move(copies));
  }

  std::unique_ptr<OutputStream> Open(const Route& route) override {
    std::vector<std::string> warnings;
    std::unique_ptr<AtomicFile> file = Create(route.output, {}, warnings);
    return std::make_unique<StampedStream>(std::move(file), tar_recipe_, committer_,
                                           std::move(warnings));
  }

  Status Finish() override { return committer_.Finish(); }

 private:
  std::unique_ptr<AtomicFile> Create(const fs::path& path, const Bytes& bytes,
                                     std::vector<std::string>& warnings) {
    if (auto warning = destination_.CheckIsNoOriginal(path, bytes))
      warnings.push_back(std::move(*warning));
    MakeFolder(path.parent_path());
    return std::make_unique<AtomicFile>(path);
  }

  // Remembering the last one saves a system call for most results.
  void MakeFolder(fs::path folder) {
    const std::scoped_lock lock(folder_mutex_);
    if (folder.native() == last_folder_.native()) return;
    std::error_code error;  // AtomicFile names the cause.
    fs::create_directories(folder, error);
    if (!error) last_folder_ = std::move(folder);
  }

  Destination& destination_;
  const Output& output_;
  const std::uint32_t recipe_;
  const std::uint32_t tar_recipe_;
  Committer& committer_;
  const Done done_;
  SideCarFiles side_cars_;
  std::mutex folder_mutex_;
  fs::path last_folder_;
};

}  // namespace

std::unique_ptr<Sink> MakeLocalSink(const FilterCommand& command, Destination& destination,
                                    Committer& committer, Sink::Done done) {
  return std::make_unique<LocalSink>(command, destination, committer, std::move(done));
}

}  // namespace sluice::cli
