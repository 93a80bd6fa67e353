#include "client/cli/file_names.h"

#include <gtest/gtest.h>

namespace sluice::cli {
namespace {

TEST(ResultNameTest, KeepsANameThatSuitsTheFormat) {
  EXPECT_EQ(ResultName("a/b.jpg", std::nullopt), "a/b.jpg");
  EXPECT_EQ(ResultName("b.JPEG", Format::kJpeg), "b.JPEG");
  EXPECT_EQ(ResultName("b.pgm", Format::kPnm), "b.pgm");
}

TEST(ResultNameTest, ReplacesOnlyTheExtensionOfAnImage) {
  EXPECT_EQ(ResultName("a.b/c.d.JPG", Format::kPng), "a.b/c.d.png");
  EXPECT_EQ(ResultName("scan.001", Format::kTiff), "scan.001.tif");
  EXPECT_EQ(ResultName("scan", Format::kWebp), "scan.webp");
}

TEST(ResultNameTest, DropsTheCompressionOfFits) {
  EXPECT_EQ(ResultName("a/b.fits.gz", std::nullopt), "a/b.fits");
  EXPECT_EQ(ResultName("b.FIT.fz", Format::kFits), "b.FIT");
  EXPECT_EQ(ResultName("b.fits.gz", Format::kTiff), "b.tif");
  EXPECT_EQ(ResultName("b.tar.gz", std::nullopt), "b.tar.gz");
}

}  // namespace
}  // namespace sluice::cli
