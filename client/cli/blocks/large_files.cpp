#include "client/cli/blocks/large_files.h"

#include <algorithm>
#include <format>

#include "client/cli/blocks/block_run.h"
#include "codecs/planning/whole_chain.h"

namespace sluice::cli {
namespace {

// A smaller file is sent without a look, unless the server has very little room. Should it unpack
// to a vast image, it is refused at once and goes in blocks after all.
constexpr double kLeastBytesToProbe = 16 << 20;

}  // namespace

LargeFiles::LargeFiles(const FilterCommand& command, const ServerLink& server)
    : command_(command), server_(server), room_(server), chains_(command.outputs().size()) {}

bool LargeFiles::MayGoInBlocks(const WorkItem& item) const {
  if (command_.piped || command_.outputs()[item.index]->target == Target::kPipe) return false;
  const FormatInfo* format = FormatOfFile(item.input);
  return format != nullptr && codecs::ReadsPieces(*format);
}

LargeFile LargeFiles::Open(const WorkItem& item) {
  const Recipe& recipe = command_.outputs()[item.index]->recipe;
  std::unique_lock lock(mutex_);
  std::shared_ptr<const Chain>& chain = chains_[item.index];
  if (chain == nullptr) chain = codecs::MakeChain(recipe.steps, recipe.options);
  lock.unlock();
  return {item.input, chain, recipe.encoding};
}

bool LargeFiles::Keep(const WorkItem& item) {
  std::error_code unknown;
  const auto bytes = static_cast<double>(std::filesystem::file_size(item.input, unknown));
  const double least = std::min({kLeastBytesToProbe, room_.working_bytes / 64, room_.file_bytes});
  if (unknown || (!command_.block && bytes <= least)) return false;
  return KeepIf(item, /*refused=*/false, [&](const LargeFile& large) {
    if (!WantsBlocks(large, room_, command_.block)) return false;
    // The server may yet take it whole. If not, it comes back to KeepRefused.
    std::ignore = codecs::OpenPieces(large.file.bytes(), large.info);
    return codecs::WritesPieces(large.encoding.format);
  });
}

bool LargeFiles::KeepRefused(const WorkItem& item) {
  return KeepIf(item, /*refused=*/true, [](const LargeFile& /*large*/) { return true; });
}

bool LargeFiles::KeepIf(const WorkItem& item, bool refused,
                        const std::function<bool(const LargeFile&)>& wanted) {
  try {
    if (!MayGoInBlocks(item) || !wanted(Open(item))) return false;
  } catch (const Error& error) {
    // The server says what is wrong with it, but does not see that a file which it refused is
    // damaged.
    if (!refused || error.reason() != Reason::kCorruptFile) return false;
  }
  const std::scoped_lock lock(mutex_);
  kept_.push_back(item);
  return true;
}

Result LargeFiles::Filter(const WorkItem& item, std::unique_ptr<AtomicFile>& file,
                          Console& console) {
  LargeFile large = Open(item);
  DiskStore store(std::move(file));
  BlockRun run(large, room_, command_.block, store);
  if (const std::optional<std::string> warning = store.CheckRoom(run.writer()))
    console.Say(std::format("{}: warning: {}", item.input.string(), *warning));

  const Recipe& recipe = command_.outputs()[item.index]->recipe;
  const int threads = UsefulThreads();
  JobOptions options{.streams = command_.connections.value_or(threads)};
  // Enough to keep every lane of a server busy, and few for this program's memory.
  options.max_images = std::size_t{2} * std::max(options.streams, server_.info().lanes);
  options.shared_bytes = std::min(3 * options.max_bytes, server_.free_shared_bytes());
  Job job = server_.Start({recipe.steps, recipe.options, {.format = Format::kRaw}}, options);
  Result result;
  try {
    result = run.Run(job, console);
  } catch (const Error&) {
    large.file.CheckIsUnchanged();  // That would be the cause.
    throw;
  }
  large.file.CheckIsUnchanged();
  file = store.Release();
  return result;
}

}  // namespace sluice::cli
