#include <cstdlib>
#include <map>

#include "tests/codecs/device/support.h"

namespace sluice::codecs {
namespace {

using DeviceCorpus = DeviceTest;

TEST_F(DeviceCorpus, EveryFileIsReadAlikeByBothDecodersOrLeftToTheCpu) {
  const char* folder = std::getenv("SLUICE_CORPUS");
  if (folder == nullptr || !std::filesystem::is_directory(folder)) {
    GTEST_SKIP() << "SLUICE_CORPUS names no folder";
  }
  std::map<std::string, int> taken;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (!entry.is_regular_file()) continue;
    const std::vector files{FileContents(entry.path())};
    const std::optional<HostPages> decoded = device().Decode(files).front();
    if (!decoded) continue;
    EXPECT_TRUE(AreAlike(*decoded, DecodeOnCpu(files.front()))) << entry.path();
    ++taken[std::string(decoded->metadata.front().format->title)];
  }
  for (const char* format : {"JPEG", "PNG", "TIFF"}) {
    RecordProperty(format, taken[format]);
    EXPECT_GE(taken[format], 5) << format;
  }
}

}  // namespace
}  // namespace sluice::codecs
