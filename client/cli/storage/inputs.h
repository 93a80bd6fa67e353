#pragma once

#include <filesystem>
#include <memory>
#include <mutex>

#include "client/cli/filter/settings.h"
#include "client/cli/storage/listing.h"
#include "client/cli/storage/s3/s3_client.h"
#include "client/cli/storage/source.h"

namespace sluice::cli {

// A command's inputs, wherever they lie. They are listed once, as far as anyone has asked. It
// borrows the command. Thread-safe.
class Inputs {
 public:
  explicit Inputs(const FilterCommand& command);

  // What the patterns choose, in the same order each time. The first includes other shards' inputs.
  Entries OfAllShards();
  Entries OfOwnShard();
  // Whether there are images or tars, but none in this shard.
  bool LeavesAllToOtherShards();

  Source& SourceOf(const std::filesystem::path& input);
  // The client for buckets, which outputs share.
  S3Client& store() { return store_; }
  // As Source::Finish.
  void Finish();

 private:
  Entries ListOnce();
  bool OpensTarsInFolders();

  const FilterCommand& command_;
  S3Client store_;
  const std::unique_ptr<Source> local_;
  const std::unique_ptr<Source> buckets_;
  Listing listing_;
  std::once_flag looked_for_images_;
  bool has_images_ = false;
};

}  // namespace sluice::cli
