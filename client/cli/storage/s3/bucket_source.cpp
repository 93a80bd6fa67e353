#include "client/cli/storage/s3/bucket_source.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "client/cli/fs.h"
#include "client/cli/storage/names.h"
#include "client/cli/storage/s3/object_list.h"
#include "client/cli/storage/s3/object_reader.h"
#include "client/cli/storage/s3/window.h"

namespace sluice::cli {
namespace {

class BucketSource final : public Source {
 public:
  BucketSource(const FilterCommand& command, S3Client& store)
      : command_(command), store_(store), window_(command.store.requests) {}
  ~BucketSource() override { window_.AwaitEmpty(); }

  Entries List(const fs::path& input) override {
    store_.Open(input.native());
    std::optional<Entry> named = Entry{Entry::Kind::kNamed, input, input.filename()};
    if (!input.has_filename() || SplitUrl(input.native()).key.empty() ||
        !command_.patterns.Takes(input, input.filename()))
      named.reset();
    if (NamesObject(input)) return [named]() mutable { return std::exchange(named, std::nullopt); };
    const auto objects = std::make_shared<ObjectList>(store_, AsPrefix(input));
    return [this, input, named, objects, prefix = AsPrefix(input),
            outputs = OutputsUnder(AsPrefix(input))]() mutable -> std::optional<Entry> {
      try {
        while (const std::optional<ListedObject> object = objects->Next()) {
          named.reset();
          const auto holds_it = [&](const std::string& output) {
            return object->url.starts_with(output);
          };
          if (object->url.ends_with('/') || std::ranges::any_of(outputs, holds_it)) continue;
          if (std::optional<Entry> found = EntryOf(*object, prefix)) return found;
        }
      } catch (const FileError& error) {
        named.reset();
        return Entry{Entry::Kind::kUnreadableFolder, input, {}, error.what()};
      }
      return std::exchange(named, std::nullopt);  // With nothing under it, it may be one object.
    };
  }

  void Read(const Entry& input, std::uint64_t max_bytes, const Allocator& allocate,
            Receiver receiver) override {
    std::call_once(started_, [this] {
      deliverer_ = std::jthread([this](const std::stop_token& stop) { Deliver(stop); });
    });
    const auto download = std::make_shared<Download>(
        std::move(receiver), std::min(input.size.value_or(likely_bytes_), max_bytes));
    window_.Enter(download->counted_bytes);
    download->start = Clock::now();
    try {
      CheckFileSize(input.size.value_or(0), max_bytes);
      store_.Start(
          {.url = input.path,
           .size = input.size,
           .on_length =
               [=](std::uint64_t length) {
                 CheckFileSize(length, max_bytes);
                 download->buffer = allocate(length);
                 download->filled = 0;  // The client may begin again.
               },
           .on_data = [download](std::span<const std::byte> bytes) { download->Append(bytes); },
           .on_end = [this, download](const S3Reply& reply) { Arrive(download, reply); }});
    } catch (const std::exception&) {
      Arrive(download, {.thrown = std::current_exception()});
    }
  }

  void Finish() override {
    window_.AwaitEmpty();
    if (failure_) std::rethrow_exception(failure_);
  }

  std::unique_ptr<InputStream> Open(const fs::path& input) override {
    return OpenObject(store_, input);
  }

  bool HasSideCar(const fs::path& path) override {
    const std::scoped_lock lock(mutex_);
    return side_cars_.contains(absl::HashOf(path.native()));
  }

 private:
  struct Download {
    void Append(std::span<const std::byte> bytes) {
      if (bytes.size() > buffer.data().size() - filled) FailForLength();
      std::ranges::copy(bytes, buffer.data().subspan(filled).begin());
      filled += bytes.size();
    }

    [[noreturn]] static void FailForLength() {
      throw FileError(FileFault::kUnreadable,
                      "cannot read it: its length is not what the store said");
    }

    Receiver receiver;
    std::uint64_t counted_bytes = 0;
    Clock::time_point start;
    Buffer buffer;
    std::size_t filled = 0;
    Loaded loaded;
  };

  // A run does not read its own results.
  [[nodiscard]] std::vector<std::string> OutputsUnder(const std::string& prefix) const {
    std::vector<std::string> outputs;
    for (const Output* output : command_.outputs()) {
      std::string own = AsPrefix(output->output);
      if (output->target == Target::kFolder && own != prefix && own.starts_with(prefix))
        outputs.push_back(std::move(own));
    }
    return outputs;
  }

  std::optional<Entry> EntryOf(const ListedObject& object, const std::string& prefix) {
    const std::string_view name = std::string_view(object.url).substr(prefix.size());
    const std::optional<fs::path> plain = PlainPathOf(name);
    Entry found{Entry::Kind::kObject, object.url, plain.value_or(name), {}, object.size};
    if (!plain) {
      found.kind = Entry::Kind::kUnsafeKey;
      found.error = "its key is not a path below the prefix, as it has .. or a zero byte in it";
    } else if (command_.side_cars && !HasImageExtension(found.path)) {
      const std::scoped_lock lock(mutex_);
      side_cars_.insert(absl::HashOf(object.url));
    }
    return command_.patterns.Takes(found.path, found.relative) ? std::optional(std::move(found))
                                                               : std::nullopt;
  }

  void Arrive(std::shared_ptr<Download> download, const S3Reply& reply) {
    Loaded& loaded = download->loaded;
    loaded.time = Clock::now() - download->start;
    try {
      reply.Check(FileFault::kUnreadable, "cannot read it");
      if (download->filled != download->buffer.data().size()) Download::FailForLength();
      loaded.bytes = std::exchange(download->buffer, {}).bytes();
      // It rises at once, and falls slowly.
      likely_bytes_ = std::max<std::uint64_t>(download->filled, likely_bytes_ / 8 * 7);
    } catch (const std::exception&) {
      loaded.failure = std::current_exception();
    }
    const std::scoped_lock lock(mutex_);
    arrived_.push_back(std::move(download));
    changed_.notify_one();
  }

  // Receivers may block, so they cannot run on the client's threads.
  void Deliver(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [this] { return !arrived_.empty(); })) {
      const std::deque<std::shared_ptr<Download>> batch = std::exchange(arrived_, {});
      lock.unlock();
      for (const std::shared_ptr<Download>& download : batch) {
        try {
          std::exchange(download->receiver, {})(std::move(download->loaded));
        } catch (const std::exception&) {
          failure_ = std::current_exception();
        }
        window_.Leave(download->counted_bytes);
      }
      lock.lock();
    }
  }

  const FilterCommand& command_;
  S3Client& store_;
  RequestWindow window_;
  std::atomic<std::uint64_t> likely_bytes_ = 16 << 20;  // Of an object that no listing has told of.
  std::exception_ptr failure_;                          // Of a receiver.

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::shared_ptr<Download>> arrived_;
  absl::flat_hash_set<std::size_t> side_cars_;  // Hashes of the URLs that may be such.
  std::once_flag started_;
  std::jthread deliverer_;
};

}  // namespace

std::unique_ptr<Source> MakeBucketSource(const FilterCommand& command, S3Client& store) {
  return std::make_unique<BucketSource>(command, store);
}

}  // namespace sluice::cli
