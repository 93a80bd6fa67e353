#include <cstdlib>
#include <map>

#include "tests/codecs/support.h"

namespace sluice::codecs {
namespace {

namespace fs = std::filesystem;

class Corpus : public testing::Test {
 protected:
  void SetUp() override {
    const char* folder = std::getenv("SLUICE_CORPUS");
    if (folder == nullptr || !fs::is_directory(folder)) {
      GTEST_SKIP() << "SLUICE_CORPUS names no folder";
    }
    root_ = folder;
  }

  [[nodiscard]] const fs::path& root() const { return root_; }
  [[nodiscard]] Picture Open(const std::string& name) const {
    return Read(FileContents(root_ / name));
  }

 private:
  fs::path root_;
};

TEST_F(Corpus, EveryFileFillsItsProbedShape) {
  int decoded = 0;
  for (const auto& entry : fs::recursive_directory_iterator(root())) {
    if (!entry.is_regular_file() || entry.path().extension() == ".md") continue;
    SCOPED_TRACE(entry.path());
    const std::string file = FileContents(entry.path());
    // A byte that Decode skipped would differ from Read's zero; one past the end would change.
    const auto bytes = std::as_bytes(std::span(file));
    const FileInfo info = Probe(bytes);
    const Shape& shape = info.pages.front().shape;
    std::string pixels(shape.bytes() + 8, '#');
    Page page{{reinterpret_cast<std::byte*>(pixels.data()), shape}};
    Decode(bytes, info, {&page, 1});
    EXPECT_TRUE(pixels == Read(file).pixels + "########");
    ++decoded;
  }
  EXPECT_GT(decoded, 0);
}

TEST_F(Corpus, OnePictureStoredInTwoWaysReadsTheSame) {
  const std::map<std::string, std::string> twins{
      {"png/basi2c16.png", "png/basn2c16.png"},
      {"png/basi4a08.png", "png/basn4a08.png"},
      {"tiff/flower-rgb-planar-16.tif", "tiff/flower-rgb-contig-16.tif"},
      {"tiff/miniswhite-1c-1b.tiff", "pnm/miniswhite-1c-1b.pbm"}};
  for (const auto& [one, other] : twins) EXPECT_TRUE(Open(one).pixels == Open(other).pixels) << one;
}

TEST_F(Corpus, CamerasOrientationsAreFound) {
  for (int orientation = 1; orientation <= 8; ++orientation) {
    const std::string name = "exif/Landscape_" + std::to_string(orientation) + ".jpg";
    EXPECT_EQ(Open(name).metadata.orientation, orientation);
  }
  EXPECT_EQ(Open("webp/hopper_orientation_6.webp").metadata.orientation, 6);
}

}  // namespace
}  // namespace sluice::codecs
