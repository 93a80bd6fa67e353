#include "client/cli/files.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "sluice/status.h"

namespace sluice::cli {
namespace {

namespace fs = std::filesystem;

class FilesTest : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = testing::TempDir() + "sluice-files-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder_ = name;
  }
  void TearDown() override { fs::remove_all(folder_); }

  fs::path folder_;
};

TEST_F(FilesTest, WritesMorePiecesThanOneCallTakes) {
  std::vector<std::byte> bytes(9000);
  std::vector<Bytes::Piece> pieces{{}};
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    bytes[at] = static_cast<std::byte>(at % 251);
    pieces.emplace_back(&bytes[at], 3);
  }
  AtomicFile file(folder_ / "a");
  file.Write(pieces);
  EXPECT_FALSE(fs::exists(folder_ / "a"));
  file.Commit();
  EXPECT_EQ(ReadFile(folder_ / "a", 9000).ToVector(), bytes);
  EXPECT_THROW(ReadFile(folder_ / "a", 8999), Error);
}

TEST_F(FilesTest, LeavesNothingWithoutACommit) {
  {
    const AtomicFile file(folder_ / "a");
    for (const fs::path& path : fs::directory_iterator(folder_)) {
      EXPECT_TRUE(AtomicFile::IsPartial(path));
    }
  }
  EXPECT_TRUE(fs::is_empty(folder_));
}

}  // namespace
}  // namespace sluice::cli
