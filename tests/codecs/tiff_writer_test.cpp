// What the TIFF writer stores, as libtiff and the tags themselves give it.

#include <tiffio.h>

#include "codecs/support/file_view.h"
#include "codecs/tiff/file.h"
#include "codecs/tiff/tags.h"
#include "tests/codecs/support.h"

namespace sluice::codecs {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct StoredDirectory {
  Directory tags;
  std::string blocks;  // Decompressed, one after another.

  [[nodiscard]] double Number(std::uint16_t code) const { return NumberIn(tags, code, -1); }
};

std::vector<StoredDirectory> StoredIn(const std::string& file) {
  const TiffFile tiff(std::as_bytes(std::span(file)));
  TIFF* handle = tiff.get();
  std::vector<StoredDirectory> found;
  for (bool more = true; more; more = TIFFReadDirectory(handle) != 0) {
    found.push_back({TagReader(file).Read(TIFFCurrentDirOffset(handle))});
    const bool tiled = TIFFIsTiled(handle) != 0;
    const auto read = tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
    std::string block(tiled ? TIFFTileSize(handle) : TIFFStripSize(handle), '\0');
    for (std::uint32_t i = 0; i < (tiled ? TIFFNumberOfTiles : TIFFNumberOfStrips)(handle); ++i)
      found.back().blocks += block.substr(0, read(handle, i, block.data(), std::ssize(block)));
  }
  return found;
}

Written WriteAsTiff(const Shape& shape, std::string pixels, const Metadata& metadata,
                    std::optional<TiffCompression> compression = {}, int pages = 1) {
  const ResultPage page{{reinterpret_cast<std::byte*>(pixels.data()), shape},
                        metadata,
                        {shape, shape, metadata.LayoutOf(shape)}};
  const Encoded encoded =
      Encode(std::vector(pages, page), {.format = Format::kTiff, .tiff_compression = compression});
  return {Samples(encoded.bytes), encoded.shape, encoded.warnings};
}

std::shared_ptr<TiffTags> StoredLike(const SourceStorage& storage, bool planar = false) {
  auto native = std::make_shared<TiffTags>();
  native->source_storage = storage;
  native->planar = planar;
  return native;
}

TEST(TiffWriter, PadsAPaletteToItsType) {
  const Metadata indexed{.palette = {{1, 2, 3}, {400, 500, 60000}}};
  for (const auto& [type, entries] : {std::pair(SampleType::kU8, 256), {SampleType::kU16, 65536}}) {
    const std::string indices = type == SampleType::kU8 ? Samples({1, 0}) : Samples({1, 0, 0, 0});
    const Written written = WriteAsTiff({2, 1, 1, type}, indices, indexed);
    const StoredDirectory page = StoredIn(written.file).at(0);
    EXPECT_EQ(page.Number(TIFFTAG_PHOTOMETRIC), PHOTOMETRIC_PALETTE);
    EXPECT_EQ(page.blocks, indices);
    std::vector<double> map;
    for (const auto& part : {std::array{1, 400}, {2, 500}, {3, 60000}}) {
      map.insert(map.end(), part.begin(), part.end());
      map.resize(map.size() + entries - 2);
    }
    EXPECT_EQ(page.tags.at(TIFFTAG_COLORMAP).Numbers(), map);
    EXPECT_THAT(written.warnings, IsEmpty());
  }
}

TEST(TiffWriter, APalettesFurtherChannelsAreExtraSamples) {
  const Metadata indexed{.layout = ChannelLayout{1, true}, .palette = {{1, 2, 3}}};
  const StoredDirectory page = StoredIn(WriteAsTiff({1, 1, 3}, "abc", indexed).file).at(0);
  EXPECT_EQ(page.Number(TIFFTAG_PHOTOMETRIC), PHOTOMETRIC_PALETTE);
  EXPECT_THAT(page.tags.at(TIFFTAG_EXTRASAMPLES).Numbers(),
              ElementsAre(EXTRASAMPLE_UNSPECIFIED, EXTRASAMPLE_UNASSALPHA));
  EXPECT_EQ(page.blocks, "abc");
}

TEST(TiffWriter, WarnsOfAPalettesAlphaUnlessItMarksNoData) {
  Metadata indexed{.palette = {{1, 2, 3}, {4, 5, 6, 0}}};
  const auto warnings = [&] { return WriteAsTiff({1, 1}, "\1", indexed).warnings; };
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("palette's transparency was dropped")));
  indexed.nodata = 0;
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("palette's transparency was dropped")));
  indexed.nodata = 1;
  EXPECT_THAT(warnings(), IsEmpty());
}

TEST(TiffWriter, StatesThatZeroIsWhite) {
  const Written written = WriteAsTiff({1, 1, 1, SampleType::kU16}, "ab", {.zero_is_white = true});
  const StoredDirectory page = StoredIn(written.file).at(0);
  EXPECT_EQ(page.Number(TIFFTAG_PHOTOMETRIC), PHOTOMETRIC_MINISWHITE);
  EXPECT_EQ(page.blocks, "ab");
}

TEST(TiffWriter, KeepsALookupTableOnAPageThatHasNoPalette) {
  const auto native = std::make_shared<TiffTags>();
  const Tag table = Tag::Integers(TIFF_SHORT, std::vector<std::uint64_t>(768, 0x4200));
  native->tags[TIFFTAG_COLORMAP] = table;
  for (const SampleType type : {SampleType::kU16, SampleType::kF32}) {
    const Shape shape{2, 2, 1, type};
    const Picture read = Read(WriteAsTiff(shape, Noise(shape).pixels, {.native = native}).file);
    const StoredDirectory page = StoredIn(Write(read, {Format::kTiff}).file).at(0);
    EXPECT_EQ(page.Number(TIFFTAG_PHOTOMETRIC), PHOTOMETRIC_MINISBLACK);
    EXPECT_EQ(page.tags.at(TIFFTAG_COLORMAP).bytes, table.bytes);
  }
}

constexpr ChannelLayout kMaskedRgb{.colours = 3, .alpha = true, .mask = true};

TEST(TiffWriter, AMaskFollowsItsPageAsOneBit) {
  const std::string pixels = "rgb\xFF" + Repeat(std::string("RGB") + '\0', 7) + "123\1";
  for (const bool planar : {false, true}) {
    const Metadata masked{.layout = kMaskedRgb, .native = StoredLike({}, planar)};
    const auto stored = StoredIn(WriteAsTiff({9, 1, 4}, pixels, masked).file);
    ASSERT_EQ(stored.size(), 2);
    EXPECT_EQ(stored[0].Number(TIFFTAG_SAMPLESPERPIXEL), 3);
    EXPECT_FALSE(stored[0].tags.contains(TIFFTAG_EXTRASAMPLES));
    EXPECT_EQ(stored[0].blocks,
              planar ? "rRRRRRRR1gGGGGGGG2bBBBBBBB3" : "rgb" + Repeat("RGB", 7) + "123");
    EXPECT_EQ(stored[1].Number(TIFFTAG_SUBFILETYPE), FILETYPE_MASK);
    EXPECT_EQ(stored[1].Number(TIFFTAG_PHOTOMETRIC), PHOTOMETRIC_MASK);
    EXPECT_EQ(stored[1].Number(TIFFTAG_BITSPERSAMPLE), 1);
    EXPECT_EQ(stored[1].blocks, "\x80\x80");
  }
}

TEST(TiffWriter, AFloatPageAndItsMaskShareTheirTiles) {
  const Metadata masked{.layout = ChannelLayout{.alpha = true, .mask = true},
                        .native = StoredLike({true, 16, 16})};
  const auto stored =
      StoredIn(WriteAsTiff({2, 1, 2, SampleType::kF32}, Samples<float>({7, 0, 8, 1}), masked).file);
  ASSERT_EQ(stored.size(), 2);
  EXPECT_EQ(stored[0].blocks, Samples<float>({7, 8}) + std::string(std::size_t{254} * 4, '\0'));
  EXPECT_EQ(stored[1].blocks, '\x40' + std::string(31, '\0'));
}

TEST(TiffWriter, DescriptionsDoNotCountAMask) {
  const auto native = std::make_shared<TiffTags>();
  native->tags[TIFFTAG_IMAGEDESCRIPTION] = Tag::Text(R"({"shape": [2, 2, 3]})");
  std::string pixels = "a\1";
  const ResultPage page{{reinterpret_cast<std::byte*>(pixels.data()), {1, 1, 2}},
                        {.layout = kMaskedRgb, .native = native},
                        {{2, 2, 4}, {1, 1, 2}, {.alpha = true, .mask = true}}};
  const Encoded encoded = Encode({&page, 1}, {Format::kTiff});
  EXPECT_THAT(Samples(encoded.bytes), HasSubstr(R"({"shape": [1, 1]})"));
}

TEST(TiffWriter, TilesHoldEveryPixelUnderEachCompression) {
  using enum TiffCompression;
  const Shape shape{37, 21, 3, SampleType::kU16};
  const std::string pixels = Noise(shape).pixels;
  for (const TiffCompression compression :
       {kNone, kLzw, kDeflate, kZstd, kPackBits, kDeflatePredictor}) {
    for (const bool planar : {false, true}) {
      const Metadata tiled{.native = StoredLike({false, 32, 16}, planar)};
      const std::string file = WriteAsTiff(shape, pixels, tiled, compression).file;
      EXPECT_EQ(StoredIn(file).at(0).Number(TIFFTAG_TILEWIDTH), 32);
      EXPECT_EQ(StoredIn(file).at(0).Number(TIFFTAG_TILELENGTH), 16);
      EXPECT_TRUE(Read(file).pixels == pixels);
    }
  }
}

TEST(TiffWriter, TilesShrinkWhereTheyWouldLieMostlyOutside) {
  const Shape thin{3, 9000};
  const Metadata tiled{.native = StoredLike({true, 4096, 4096})};
  const StoredDirectory page = StoredIn(WriteAsTiff(thin, Noise(thin).pixels, tiled).file).at(0);
  EXPECT_EQ(page.Number(TIFFTAG_TILEWIDTH), 16);
  EXPECT_EQ(page.Number(TIFFTAG_TILELENGTH), 256);
}

TEST(TiffWriter, OnlyPlainPagesOfOneShapeLieOnePictureApart) {
  const auto distance = [](const Written& written) {
    const auto stored = StoredIn(written.file);
    return stored.at(1).Number(TIFFTAG_STRIPOFFSETS) - stored.at(0).Number(TIFFTAG_STRIPOFFSETS);
  };
  EXPECT_EQ(distance(WriteAsTiff({2, 1}, "aa", {}, TiffCompression::kNone, 2)), 2);
  // PackBits stores these two bytes as two.
  EXPECT_GT(distance(WriteAsTiff({2, 1}, "aa", {}, TiffCompression::kPackBits, 2)), 2);
  EXPECT_GT(
      distance(WriteAsTiff({1, 1, 4}, "rgbm", {.layout = kMaskedRgb}, TiffCompression::kNone)), 3);
}

}  // namespace
}  // namespace sluice::codecs
