#include "tests/codecs/device/support.h"

#include <algorithm>

namespace sluice::codecs {

void DeviceTest::ExpectDecodedAsByCpu(const std::vector<std::string>& files) {
  const std::vector<std::optional<HostPages>> decoded = device().Decode(files);
  for (std::size_t i = 0; i < files.size(); ++i) {
    const HostPages expected = DecodeOnCpu(files[i]);
    const std::optional<HostPages>& found = decoded[i];
    EXPECT_TRUE(found ? AreAlike(*found, expected) : testing::AssertionFailure() << "declined")
        << "file " << i << ", " << testing::PrintToString(expected.shapes.front());
  }
}

std::vector<std::string> DeviceTest::EncodeAll(const std::vector<HostPages>& images,
                                               const EncodeOptions& options,
                                               std::size_t room_bytes) {
  std::vector<std::string> files;
  for (const std::optional<std::string>& file : device().Encode(images, options, room_bytes)) {
    EXPECT_TRUE(file) << "image " << files.size() << " was declined";
    files.push_back(file.value_or(""));
  }
  return files;
}

testing::AssertionResult AreAlike(const HostPages& one, const HostPages& other) {
  if (one.shapes != other.shapes) return testing::AssertionFailure() << "the shapes differ";
  if (one.warnings != other.warnings) return testing::AssertionFailure() << "the warnings differ";
  for (std::size_t page = 0; page < one.shapes.size(); ++page) {
    const std::string& pixels = one.pixels[page];
    if (pixels != other.pixels[page]) {
      return testing::AssertionFailure()
             << "page " << page << " differs from byte "
             << std::ranges::mismatch(pixels, other.pixels[page]).in1 - pixels.begin();
    }
    const auto facts = [&](const HostPages& pages) {
      const Metadata& all = pages.metadata[page];
      return std::tuple(all.exif, all.icc, all.xmp, all.orientation, all.format, all.maximum,
                        all.LayoutOf(pages.shapes[page]), all.bytes());
    };
    if (facts(one) != facts(other)) return testing::AssertionFailure() << "the metadata differs";
  }
  return testing::AssertionSuccess();
}

}  // namespace sluice::codecs
