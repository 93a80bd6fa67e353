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

std::unique_ptr<AtomicFile> CopyToTemporary(InputStream& stream) {
  std::unique_ptr<AtomicFile> file = TemporaryFile();
  for (Bytes::Piece part; !(part = stream.Next()).empty();) file->Write({&part, 1});
  return file;
}

}  // namespace

LargeFiles::LargeFiles(const FilterCommand& command, Inputs& inputs, const ServerLink& server)
    : command_(command),
      inputs_(inputs),
      server_(server),
      room_(server),
      chains_(command.outputs().size()) {}

bool LargeFiles::MayGoInBlocks(const WorkItem& item) const {
  if (command_.piped || item.tar != nullptr ||
      command_.outputs()[item.index]->target == Target::kPipe)
    return false;
  const FormatInfo* format =
      IsBucketUrl(item.input) ? FormatOfName(item.input) : FormatOfFile(item.input);
  return format != nullptr && codecs::ReadsPieces(*format);
}

LargeFile LargeFiles::Open(const WorkItem& item, const std::filesystem::path& path) {
  const Recipe& recipe = command_.outputs()[item.index]->recipe;
  std::unique_lock lock(mutex_);
  std::shared_ptr<const Chain>& chain = chains_[item.index];
  if (chain == nullptr) chain = codecs::MakeChain(recipe.steps, recipe.options);
  lock.unlock();
  return {path, chain, recipe.encoding};
}

bool LargeFiles::Keep(const WorkItem& item) {
  if (IsBucketUrl(item.input)) {
    const std::optional<Format> format = command_.outputs()[item.index]->recipe.encoding.format;
    return command_.block && (!format || codecs::WritesPieces(*format)) && KeepRefused(item);
  }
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
    // An object cannot be looked at until its turn comes.
    if (!MayGoInBlocks(item) || (!IsBucketUrl(item.input) && !wanted(Open(item, item.input))))
      return false;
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
  std::unique_ptr<AtomicFile> copy;
  if (IsBucketUrl(item.input))
    copy = CopyToTemporary(*inputs_.SourceOf(item.input).Open(item.input));
  LargeFile large = Open(item, copy != nullptr ? copy->handle() : item.input);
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
