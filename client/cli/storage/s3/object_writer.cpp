#include "client/cli/storage/s3/object_writer.h"

#include <pugixml.hpp>

#include <algorithm>
#include <deque>
#include <format>
#include <future>
#include <random>
#include <sstream>
#include <tuple>
#include <utility>
#include <vector>

namespace sluice::cli {
namespace {

constexpr std::uint64_t kMostParts = 10'000;  // S3's limit.
constexpr std::size_t kPartsInFlight = 4;
constexpr std::chrono::seconds kTimeToAbort{2};
// Tells this upload's object from an earlier one.
constexpr const char* kUploadHeader = "x-amz-meta-sluice-upload";

// aws-c-s3 signs and retries each step, but does not order them: its own multipart upload insists
// on AWS's name for the root of an answer, which `rclone serve s3` does not use.
class ObjectWriter final : public OutputStream {
 public:
  ObjectWriter(S3Client& store, S3Request put, std::uint64_t size, Sink::Done done)
      : store_(store),
        put_(std::move(put)),
        part_bytes_(std::max(kUploadPartBytes, size / kMostParts + 1)),
        done_(std::move(done)) {}

  // A store keeps the parts of an unfinished upload, and charges for them.
  ~ObjectWriter() override {
    for (const Part& part : in_flight_) part.transfer.Cancel();
    try {
      if (!upload_.empty())
        std::ignore = store_.Try(Step(S3Request::Operation::kAbortUpload), kTimeToAbort);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the failure has been told
    }
  }

  void Write(std::span<const std::byte> bytes) override {
    while (!bytes.empty()) {
      if (filling_.size() == part_bytes_) SendPart();
      filling_.reserve(part_bytes_);
      const std::span taken = bytes.first(std::min(bytes.size(), part_bytes_ - filling_.size()));
      filling_.insert(filling_.end(), taken.begin(), taken.end());
      bytes = bytes.subspan(taken.size());
    }
  }

  void Commit(Outcome& outcome) override {
    if (upload_.empty()) {
      S3Request whole = put_;
      whole.body = std::move(filling_);
      CheckUpload(store_.Call(std::move(whole)), put_.url);
    } else {
      SendPart();
      while (!in_flight_.empty()) AwaitPart();
      Complete();
    }
    done_(outcome);
  }

 private:
  struct Part {
    S3Transfer transfer;
    std::future<S3Reply> reply;
  };

  [[nodiscard]] S3Request Step(S3Request::Operation operation) const {
    return {.operation = operation, .url = put_.url, .query = {{"uploadId", upload_}}};
  }

  [[noreturn]] void Fail(std::string_view cause) const {
    throw FileError(FileFault::kUnwritable, std::format("cannot write {}: {}", put_.url, cause));
  }

  void Create() {
    std::random_device random;
    mark_ = std::format("{:08x}{:08x}", random(), random());
    std::string text;
    S3Request create = put_;
    create.operation = S3Request::Operation::kCreateUpload;
    create.query = {{"uploads", ""}};
    create.headers.emplace_back(kUploadHeader, mark_);
    create.on_data = [&](std::span<const std::byte> bytes) { text += AsText(bytes); };
    CheckUpload(store_.Call(std::move(create)), put_.url);
    pugi::xml_document answer;
    answer.load_buffer(text.data(), text.size());
    upload_ = answer.document_element().child_value("UploadId");
    if (upload_.empty()) Fail("the store begins no multipart upload");
  }

  void SendPart() {
    if (upload_.empty()) Create();
    if (in_flight_.size() == kPartsInFlight) AwaitPart();
    const std::size_t number = tags_.size() + in_flight_.size() + 1;
    if (number > kMostParts)
      Fail(std::format("it is larger than {} GiB", kMostParts * part_bytes_ >> 30));
    const auto reply = std::make_shared<std::promise<S3Reply>>();
    S3Request part = Step(S3Request::Operation::kUploadPart);
    part.query.emplace_back("partNumber", std::to_string(number));
    part.body = std::exchange(filling_, {});
    part.on_end = [reply](S3Reply ended) { reply->set_value(std::move(ended)); };
    in_flight_.push_back({store_.Start(std::move(part)), reply->get_future()});
  }

  void AwaitPart() {
    S3Reply reply = in_flight_.front().reply.get();
    in_flight_.pop_front();
    tags_.push_back(reply.headers["etag"]);
    CheckUpload(std::move(reply), put_.url);
  }

  void Complete() {
    pugi::xml_document list;
    pugi::xml_node parts = list.append_child("CompleteMultipartUpload");
    for (std::size_t i = 0; i < tags_.size(); ++i) {
      pugi::xml_node part = parts.append_child("Part");
      part.append_child("ETag").text() = tags_[i].c_str();
      part.append_child("PartNumber").text() = i + 1;
    }
    std::ostringstream text;
    list.save(text, "", pugi::format_raw);
    S3Request complete = Step(S3Request::Operation::kCompleteUpload);
    const std::span bytes = std::as_bytes(std::span(text.view()));
    complete.body.assign(bytes.begin(), bytes.end());
    S3Reply reply = store_.Call(std::move(complete));
    // Where the first answer was lost, a retry may find the upload gone because it is complete.
    const bool is_there =
        reply.status == 404 &&
        store_.Call({.operation = S3Request::Operation::kHeadObject, .url = put_.url})
                .headers[kUploadHeader] == mark_;
    if (!is_there) CheckUpload(std::move(reply), put_.url);
    upload_.clear();
  }

  S3Client& store_;
  const S3Request put_;
  const std::uint64_t part_bytes_;
  const Sink::Done done_;
  std::string upload_;  // The store's name for it, while it is unfinished.
  std::string mark_;
  std::vector<std::byte> filling_;
  std::deque<Part> in_flight_;
  std::vector<std::string> tags_;  // Of the parts that have arrived.
};

}  // namespace

std::unique_ptr<OutputStream> CreateObject(S3Client& store, S3Request put, std::uint64_t size,
                                           Sink::Done done) {
  return std::make_unique<ObjectWriter>(store, std::move(put), size, std::move(done));
}

void CheckUpload(S3Reply reply, const std::string& url) {
  reply.lost |= reply.status == 403;
  reply.Check(FileFault::kUnwritable, "cannot write " + url);
}

}  // namespace sluice::cli
