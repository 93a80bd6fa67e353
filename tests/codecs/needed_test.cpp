// A reader that is told which pixels are needed gives those as ever, and leaves others unwritten.

#include <random>

#include "codecs/support/pixels.h"
#include "tests/codecs/foreign_files.h"

namespace sluice::codecs {
namespace {

constexpr char kStale = '\x5A';

Picture ReadPart(const std::string& file, const Rect& needed) {
  const auto bytes = std::as_bytes(std::span(file));
  const FileInfo info = Probe(bytes);
  const Shape& shape = info.pages.front().shape;
  Picture picture{shape, std::string(shape.bytes(), kStale)};
  Page page{.pixels = {reinterpret_cast<std::byte*>(picture.pixels.data()), shape},
            .needed = needed};
  picture.warnings = Decode(bytes, info, {&page, 1});
  return picture;
}

std::string Window(const Picture& picture, const Rect& part) {
  const Shape shape{part.width, part.height, picture.shape.channels, picture.shape.type};
  std::string window(shape.bytes(), 0);
  CopyWindow({reinterpret_cast<const std::byte*>(picture.pixels.data()), picture.shape}, part.x,
             part.y, {reinterpret_cast<std::byte*>(window.data()), shape});
  return window;
}

void ExpectPartsAsInTheWhole(const std::string& file, int count) {
  const Picture whole = Read(file);
  std::mt19937 random(file.size());
  const auto interval = [&](int side) {
    const int first = static_cast<int>(random() % side);
    return Interval{first, 1 + static_cast<int>(random() % (side - first))};
  };
  for (int i = 0; i < count; ++i) {
    const Rect part = Rect{}
                          .With(Axis::kX, interval(whole.shape.width))
                          .With(Axis::kY, interval(whole.shape.height));
    const Picture read = ReadPart(file, part);
    ASSERT_TRUE(Window(read, part) == Window(whole, part))
        << part.width << 'x' << part.height << " at " << part.x << ", " << part.y;
    ASSERT_EQ(read.warnings, whole.warnings);
  }
}

TEST(Needed, OfEveryKindOfJpegIsAsInTheWhole) {
  using enum JpegKind;
  for (const JpegKind kind : {kBaseline, kProgressive, kScanPerComponent, kRestarts, kYcck}) {
    for (const int channels : {3, 4}) {
      if (kind == (channels == 3 ? kYcck : kScanPerComponent)) continue;
      SCOPED_TRACE(testing::Message() << static_cast<int>(kind) << ' ' << channels);
      ExpectPartsAsInTheWhole(MakeJpeg(Noise({75, 83, channels}), kind), 150);
    }
  }
  for (const Subsampling subsampling : {Subsampling::k444, Subsampling::k422, Subsampling::k420}) {
    for (const Shape& shape :
         {Shape{64, 64, 3}, {3, 50, 3}, {45, 50, 1}, {19, 3301, 3}, {97, 2, 3}}) {
      const EncodeOptions options{.format = Format::kJpeg, .subsampling = subsampling};
      ExpectPartsAsInTheWhole(Write(Noise(shape), options).file, 100);
    }
  }
}

TEST(Needed, SparesTheRestOfAJpegOrATiff) {
  constexpr Rect kPart{300, 300, 20, 20};
  for (const Format format : {Format::kJpeg, Format::kTiff}) {
    const std::string file = Write(Noise({700, 700, 3}), {format}).file;
    const Picture read = ReadPart(file, kPart);
    EXPECT_EQ(Window(read, kPart), Window(Read(file), kPart));
    EXPECT_GT(std::ranges::count(read.pixels, kStale), read.pixels.size() * 3 / 4);
  }
}

TEST(Needed, AJpegThatIsCutShortIsRefusedAsEver) {
  for (const JpegKind kind : {JpegKind::kBaseline, JpegKind::kProgressive, JpegKind::kRestarts}) {
    const std::string file = MakeJpeg(Noise({64, 90, 3}), kind);
    for (std::size_t lost = 1; lost < file.size(); lost += 1 + lost / 4) {
      for (const std::string& end :
           {std::string(), std::string("\xFF\xD9"), std::string(9000, 0)}) {
        const std::string cut = file.substr(0, file.size() - lost) + end;
        EXPECT_EQ(Outcome([&] { ReadPart(cut, {2, 20, 8, 8}); }).message,
                  Outcome([&] { Read(cut); }).message);
      }
    }
    EXPECT_TRUE(Fails([&] { ReadPart(file.substr(0, file.size() - 100), {0, 0, 8, 8}); },
                      Reason::kCorruptFile, "cut short"));
  }
}

}  // namespace
}  // namespace sluice::codecs
