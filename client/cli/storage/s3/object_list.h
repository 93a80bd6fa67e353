#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "client/cli/storage/s3/s3_client.h"

namespace sluice::cli {

struct ListedObject {
  std::string url;
  std::uint64_t size = 0;
};

// The objects whose URLs begin with `prefix`, a page at a time. It borrows the client.
class ObjectList {
 public:
  // Throws as S3Client::Open does.
  ObjectList(S3Client& store, std::string prefix);

  // Throws a FileError, after which there are no more.
  std::optional<ListedObject> Next();

 private:
  void FetchPage();

  S3Client& store_;
  const std::string prefix_;
  std::deque<ListedObject> page_;
  std::optional<std::string> token_ = "";  // For the next page, if there is one.
};

}  // namespace sluice::cli
