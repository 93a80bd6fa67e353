#include "client/cli/storage/s3/bucket_sink.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <deque>
#include <format>
#include <utility>

#include "client/cli/fs.h"
#include "client/cli/storage/local/result_stamp.h"
#include "client/cli/storage/names.h"
#include "client/cli/storage/s3/object_list.h"
#include "client/cli/storage/s3/object_writer.h"
#include "client/cli/storage/s3/url_marks.h"
#include "client/cli/storage/s3/window.h"

namespace sluice::cli {
namespace {

// Marks an object as a result, as a file's stamp does. It holds the RecipeDigest.
constexpr const char* kStampHeader = "x-amz-meta-sluice";

[[noreturn]] void RefuseUrl(const fs::path& result, std::string_view cause) {
  throw FileError(FileFault::kNameTaken, std::format("its result {} {}", result.native(), cause));
}

// Whether the answer to a HEAD shows no object, or a result.
bool IsReplaceable(const S3Reply& reply, const std::string& url) {
  if (reply.status == 404) return true;
  reply.Check(FileFault::kUnwritable, "cannot look at " + url);
  return reply.headers.contains(kStampHeader);
}

[[noreturn]] void RefuseOriginal(const fs::path& url) {
  RefuseUrl(
      url,
      "would overwrite an object among the inputs that Sluice has not marked as its own; move "
      "that object away, or choose a prefix outside the inputs");
}

// Takes the answer to a request that has left `rest`. A HEAD guards the upload of its object.
void TakeReply(const S3Request::Operation operation, const std::string& url, const S3Reply& reply,
               std::deque<S3Request>& rest, Outcome& outcome) {
  if (operation != S3Request::Operation::kHeadObject) return CheckUpload(reply, url);
  if (IsReplaceable(reply, url)) return;
  if (url == outcome.result.native()) RefuseOriginal(url);
  rest.pop_front();
  outcome.report.warnings.push_back(
      std::format("a side-car was left out: {} is another file's", url));
}

class BucketSink final : public Sink {
 public:
  BucketSink(const FilterCommand& command, const Output& output, Inputs& inputs, Done done)
      : output_(output),
        top_(output.target == Target::kFolder ? AsPrefix(output.output) : output.output.native()),
        stamp_(std::format("{:x}", RecipeDigest(output.recipe))),
        store_(inputs.store()),
        done_(std::move(done)),
        window_(command.store.requests) {
    store_.Open(top_);
    PlaceAmongInputs(command, inputs);
    if (command.skip_existing || among_inputs_) FindExisting(inputs);
  }
  ~BucketSink() override { window_.AwaitEmpty(); }

  // The listing is fixed, so the check of names before the run has seen every clash.
  fs::path Claim(const Entry& input) override {
    fs::path result = ResultOf(input);
    for (const std::string& prefix : read_prefixes_) {
      if (result.native().starts_with(prefix))
        RefuseUrl(result, "would lie under an input's prefix");
    }
    return result;
  }

  void CheckIsNoInput(const Route& route) override {
    if (read_objects_.contains(absl::HashOf(route.output.native())))
      RefuseUrl(route.output, "would overwrite an input");
  }

  void CheckIsNoOriginal(const Route& route) override {
    if (MayBeOriginal(route.output) &&
        !IsReplaceable(store_.Call(HeadOf(route.output)), route.output))
      RefuseOriginal(route.output);
  }

  // A listing shows no stamps, so this looks at just a few.
  std::optional<fs::path> FindUnreadOriginal() override {
    for (const std::string& url : strangers_) {
      const S3Reply reply = store_.Call(HeadOf(url));
      if (reply.ok() && !reply.headers.contains(kStampHeader)) return url;
    }
    return std::nullopt;
  }

  // An object appears whole or not at all. A listing does not show its stamp.
  Existing Find(const Route& route) override {
    return existing_.IsMarked(route.output.native()) ? Existing::kWhole : Existing::kNone;
  }

  void Write(const Route& route, Bytes bytes, std::vector<SideCarCopy> side_cars,
             Outcome& outcome) override {
    if (bytes.size() > kUploadPartBytes) {
      const auto stream = OpenLarge(route, bytes.size(), std::move(side_cars), outcome);
      for (const Bytes::Piece piece : bytes.pieces()) stream->Write(piece);
      return stream->Commit(outcome);
    }
    const auto upload = std::make_shared<Upload>(RequestsBefore(route, std::move(side_cars)));
    // Its shared memory need not wait for the store.
    upload->requests.emplace_back(PutOf(route.output, &InfoOf(outcome.report.format))).body =
        std::exchange(bytes, {}).ToVector();
    for (const S3Request& request : upload->requests) upload->bytes += request.body.size();
    window_.Enter(upload->bytes);
    upload->outcome = std::move(outcome);
    upload->start = Clock::now();
    Continue(upload, [] {});
  }

  std::unique_ptr<AtomicFile> Begin(const Route& route, Outcome& /*outcome*/) override {
    CheckIsNoOriginal(route);
    return TemporaryFile();
  }

  void WriteBegun(const Route& route, std::unique_ptr<AtomicFile> file,
                  std::vector<SideCarCopy> side_cars, Outcome& outcome) override {
    const auto stream =
        OpenLarge(route, fs::file_size(file->handle()), std::move(side_cars), outcome);
    std::vector<std::byte> slice(1 << 20);
    for (std::uint64_t done = 0, count = 0; (count = file->ReadAt(done, slice)) > 0; done += count)
      stream->Write(std::span(slice).first(count));
    stream->Commit(outcome);
  }

  std::unique_ptr<OutputStream> Open(const Route& route) override {
    CheckIsNoOriginal(route);
    return CreateObject(store_, PutOf(route.output, nullptr), /*size=*/0, done_);
  }

  Status Finish() override {
    window_.AwaitEmpty();
    return {};
  }

 private:
  // One result's requests, which are made one after another.
  struct Upload {
    std::deque<S3Request> requests;
    std::uint64_t bytes = 0;
    Outcome outcome;
    Clock::time_point start;
  };

  [[nodiscard]] fs::path ResultOf(const Entry& input) const {
    if (output_.target != Target::kFolder) return top_;
    return top_ + ResultNameOf(input, output_.recipe, output_.suffix).native();
  }

  void PlaceAmongInputs(const FilterCommand& command, Inputs& inputs) {
    for (const fs::path& input : command.inputs) {
      if (!IsBucketUrl(input)) continue;
      const std::string prefix = AsPrefix(input);
      if (prefix == top_ && !NamesObject(input)) {
        throw Error(Reason::kBadOption,
                    std::format("{} is both an input and the output prefix; inputs are never "
                                "overwritten, so give {} another",
                                input.native(), output_.flag));
      }
      if (prefix.starts_with(top_) && !NamesObject(input)) read_prefixes_.push_back(prefix);
      inside_input_ |= top_.starts_with(prefix) && output_.target == Target::kFolder &&
                       command.files_from.empty();
      among_inputs_ |=
          top_.starts_with(prefix) || (NamesObject(input) && input.native().starts_with(top_));
    }
    const auto is_near = [&](const fs::path& input) { return input.native().starts_with(top_); };
    if (!among_inputs_ && std::ranges::none_of(command.inputs, is_near)) return;
    const Entries next = inputs.OfAllShards();
    while (const std::optional<Entry> found = next()) {
      const bool named = found->kind == Entry::Kind::kNamed || found->kind == Entry::Kind::kTar;
      if (named && is_near(found->path)) read_objects_.insert(absl::HashOf(found->path.native()));
    }
  }

  void FindExisting(Inputs& inputs) {
    const Entries next = inputs.OfOwnShard();
    while (const std::optional<Entry> found = next()) {
      existing_.Add(ResultOf(*found).native());
      if (output_.target != Target::kFolder) break;
    }
    existing_.Seal();
    try {
      ObjectList objects(store_, top_);
      while (const std::optional<ListedObject> object = objects.Next()) {
        constexpr std::size_t kMostStrangers = 8;
        const bool expected = object->size == 0 || existing_.Mark(object->url);
        if (!expected && inside_input_ && strangers_.size() < kMostStrangers &&
            HasImageExtension(object->url))
          strangers_.push_back(object->url);
      }
    } catch (const FileError& error) {
      const bool lost = error.fault() == FileFault::kStoreLost;
      throw Error(lost ? Reason::kUnavailable : Reason::kBadOption,
                  std::format("{} {}: {}", output_.flag, top_, error.what()));
    }
  }

  [[nodiscard]] bool MayBeOriginal(const fs::path& url) const {
    return among_inputs_ && existing_.IsMarked(url.native());
  }

  static S3Request HeadOf(const fs::path& url) {
    return {.operation = S3Request::Operation::kHeadObject, .url = url};
  }

  [[nodiscard]] S3Request PutOf(const fs::path& url, const FormatInfo* format) const {
    const bool typed = format != nullptr && !format->media_type.empty();
    return {.operation = S3Request::Operation::kPutObject,
            .url = url,
            .headers = {{kStampHeader, stamp_},
                        {"Content-Type",
                         std::string(typed ? format->media_type : "application/octet-stream")}}};
  }

  // The looks at what a result and its side-cars would replace, and the side-cars' uploads.
  [[nodiscard]] std::deque<S3Request> RequestsBefore(const Route& route,
                                                     std::vector<SideCarCopy> side_cars) const {
    std::deque<S3Request> requests;
    if (MayBeOriginal(route.output)) requests.push_back(HeadOf(route.output));
    for (SideCarCopy& side_car : side_cars) {
      if (side_car.path == side_car.source) continue;
      requests.push_back(HeadOf(side_car.path));
      requests.emplace_back(PutOf(side_car.path, nullptr)).body = std::move(side_car.bytes);
    }
    return requests;
  }

  // Its parts keep the connections busy, so the caller's thread may wait for it.
  std::unique_ptr<OutputStream> OpenLarge(const Route& route, std::uint64_t size,
                                          std::vector<SideCarCopy> side_cars, Outcome& outcome) {
    for (std::deque<S3Request> rest = RequestsBefore(route, std::move(side_cars)); !rest.empty();) {
      const S3Request request = std::move(rest.front());
      rest.pop_front();
      TakeReply(request.operation, request.url, store_.Call(request), rest, outcome);
    }
    return CreateObject(store_, PutOf(route.output, &InfoOf(outcome.report.format)), size,
                        [this, start = Clock::now()](Outcome timed) {
                          timed.write = Clock::now() - start;
                          done_(timed);
                        });
  }

  // `check` throws if the request before has failed.
  void Continue(const std::shared_ptr<Upload>& upload, const std::function<void()>& check) {
    try {
      check();
      if (!upload->requests.empty()) return StartNext(upload);
      upload->outcome.write = Clock::now() - upload->start;
    } catch (const std::exception&) {
      upload->outcome.FailWithCurrentException();
    }
    done_(upload->outcome);
    window_.Leave(upload->bytes);
  }

  void StartNext(const std::shared_ptr<Upload>& upload) {
    S3Request request = std::move(upload->requests.front());
    upload->requests.pop_front();
    request.on_end = [this, upload, operation = request.operation,
                      url = request.url](const S3Reply& reply) {
      Continue(upload,
               [&] { TakeReply(operation, url, reply, upload->requests, upload->outcome); });
    };
    store_.Start(std::move(request));
  }

  const Output& output_;
  const std::string top_;  // The prefix, or the one object.
  const std::string stamp_;
  S3Client& store_;
  const Done done_;
  RequestWindow window_;

  bool among_inputs_ = false;                      // What is here already may be an original.
  std::vector<std::string> read_prefixes_;         // The inputs under `top_`.
  absl::flat_hash_set<std::size_t> read_objects_;  // Hashes of the named ones.
  UrlMarks existing_;
  bool inside_input_ = false;           // An input's listing passes over `top_`.
  std::vector<std::string> strangers_;  // Some images there that this run would not replace.
};

}  // namespace

std::unique_ptr<Sink> MakeBucketSink(const FilterCommand& command, const Output& output,
                                     Inputs& inputs, Sink::Done done) {
  return std::make_unique<BucketSink>(command, output, inputs, std::move(done));
}

}  // namespace sluice::cli
