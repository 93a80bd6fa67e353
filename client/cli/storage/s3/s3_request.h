#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "client/cli/file_error.h"

namespace sluice::cli {

// How a request ended, after all its retries.
struct S3Reply {
  [[nodiscard]] bool ok() const { return cause.empty(); }
  // The library retries 500 and 503. Gateways and other stores shed load with these instead.
  [[nodiscard]] bool shed() const { return status == 429 || status == 502 || status == 504; }
  // Throws `thrown`; or unless it is ok, a FileError that begins with `what`.
  void Check(FileFault fault, std::string_view what) const {
    if (thrown) std::rethrow_exception(thrown);
    if (!ok())
      throw FileError(lost ? FileFault::kStoreLost : fault, std::string(what) + ": " + cause);
  }

  int status = 0;     // HTTP's. Zero where no answer came.
  std::string cause;  // Of a failure, in words.
  bool lost = false;  // Other requests would fail too.
  bool cancelled = false;
  std::exception_ptr thrown;  // By a function of the request.
  std::map<std::string, std::string>
      headers;  // `etag` and those that begin `x-amz-`, in lower case.
};

// One operation. The client gets a large object as several ranges. Its functions run on the
// client's threads, and must not block.
struct S3Request {
  enum class Operation {
    kHeadBucket,
    kHeadObject,
    kListObjects,
    kGetObject,
    kPutObject,
    kCreateUpload,
    kUploadPart,
    kCompleteUpload,
    kAbortUpload
  };

  Operation operation = Operation::kGetObject;
  std::string url;
  std::vector<std::pair<std::string, std::string>> query;
  std::vector<std::pair<std::string, std::string>> headers;

  std::optional<std::uint64_t> size;  // Of an object to get, where a listing told it.
  std::vector<std::byte> body;

  std::function<void(std::uint64_t)> on_length;
  std::function<void(std::span<const std::byte>)> on_data;
  // Data stops coming until S3Transfer::Grant allows more.
  bool paced = false;
  std::function<void(S3Reply)> on_end;  // It must not throw.
};

}  // namespace sluice::cli
