// PNG and TIFF on a device, against libpng, libtiff and the CPU's codecs.

#include <png.h>
#include <tiffio.h>
#include <zlib.h>

#include "codecs/tiff/file.h"
#include "codecs/tiff/gpu/codec.h"
#include "codecs/tiff/tags.h"
#include "tests/codecs/device/pictures.h"
#include "tests/codecs/device/support.h"
#include "tests/codecs/foreign_files.h"

namespace sluice::codecs {
namespace {

using DevicePng = DeviceTest;
using DeviceTiff = DeviceTest;

// Each content, in each of these types and up to that many channels, at sizes that share no factor.
std::vector<HostPages> EveryKind(std::initializer_list<SampleType> types, int most_channels) {
  std::vector<HostPages> images;
  for (const SampleType type : types) {
    for (int channels = 1; channels <= most_channels; ++channels) {
      for (const Content content : kContents) {
        const int turn = static_cast<int>(images.size());
        images.push_back(
            Draw(content, {61 + turn * 37 % 150, 40 + turn * 53 % 130, channels, type}));
      }
    }
  }
  return images;
}

std::vector<HostPages> OddShapes() {
  std::vector<HostPages> images;
  for (const Shape& shape :
       {Shape{1, 1, 1}, {1, 700, 3}, {700, 1, 3}, {3, 513, 1}, {5, 257, 4}, {520, 530, 3}}) {
    for (const Content content : {Content::kPhotograph, Content::kFlat, Content::kText}) {
      images.push_back(Draw(content, shape));
    }
  }
  return images;
}

// Every strip or tile of every page.
std::string BlocksByLibtiff(const std::string& file) {
  const TiffFile tiff(std::as_bytes(std::span(file)));
  TIFF* handle = tiff.get();
  std::string blocks;
  for (bool more = true; more; more = TIFFReadDirectory(handle) != 0) {
    const bool tiled = TIFFIsTiled(handle) != 0;
    const auto read = tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
    std::string block(tiled ? TIFFTileSize(handle) : TIFFStripSize(handle), '\0');
    for (std::uint32_t i = 0; i < (tiled ? TIFFNumberOfTiles : TIFFNumberOfStrips)(handle); ++i) {
      const tmsize_t bytes = read(handle, i, block.data(), std::ssize(block));
      EXPECT_GT(bytes, 0);
      blocks += block.substr(0, bytes);
    }
  }
  return blocks;
}

TEST_F(DevicePng, DecodesEveryFilterTypeAndChannelCount) {
  const std::vector<HostPages> images = EveryKind({SampleType::kU8, SampleType::kU16}, 4);
  for (const int filters : {PNG_FILTER_NONE, PNG_FILTER_SUB, PNG_FILTER_UP, PNG_FILTER_AVG,
                            PNG_FILTER_PAETH, PNG_ALL_FILTERS}) {
    std::vector<std::string> files;
    for (const HostPages& image : images) {
      files.push_back(PngByLibpng(image, filters, {.level = 1}));
      ASSERT_TRUE(DecodeOnCpu(files.back()).pixels == image.pixels);
    }
    ExpectDecodedAsByCpu(files);
  }
}

TEST_F(DevicePng, DecodesEveryKindOfBlockThatZlibWrites) {
  for (const ZlibSettings& zlib : {ZlibSettings{.level = 0},
                                   {.level = 9, .memory = 9},
                                   {.strategy = Z_FIXED},
                                   {.strategy = Z_HUFFMAN_ONLY},
                                   {.strategy = Z_RLE},
                                   {.memory = 4}}) {
    std::vector<std::string> files;
    files.reserve(kContents.size());
    for (const Content content : kContents) {
      files.push_back(PngByLibpng(Draw(content, {301, 270, 3}), PNG_ALL_FILTERS, zlib));
    }
    ExpectDecodedAsByCpu(files);
  }
}

TEST_F(DevicePng, DecodesOddShapes) {
  std::vector<std::string> files;
  for (const HostPages& image : OddShapes()) files.push_back(PngByLibpng(image, PNG_FILTER_PAETH));
  ExpectDecodedAsByCpu(files);
}

TEST_F(DevicePng, WritesWhatLibpngReadsBack) {
  for (const auto& images : {EveryKind({SampleType::kU8, SampleType::kU16}, 4), OddShapes()}) {
    // Room for some of the files.
    const std::vector<std::string> files = EncodeAll(images, {Format::kPng}, 20'000);
    for (std::size_t i = 0; i < files.size(); ++i) {
      ASSERT_TRUE(ReadByLibpng(files[i]) == images[i].pixels.front()) << i;
      EXPECT_TRUE(ReadByLibpng(EncodeOnCpu(images[i], {Format::kPng})) == images[i].pixels.front());
    }
    ExpectDecodedAsByCpu(files);
  }
}

TEST_F(DevicePng, KeepsMetadataAsTheCpuDoes) {
  HostPages image = Draw(Content::kLabels, {90, 70, 3});
  image.metadata.front() = {.exif = MakeExif(6), .icc = MakeProfile(3000), .orientation = 6};
  const std::string file = EncodeAll({image}, {Format::kPng}).front();
  EXPECT_TRUE(AreAlike(DecodeOnCpu(file), DecodeOnCpu(EncodeOnCpu(image, {Format::kPng}))));
  EXPECT_EQ(DecodeOnCpu(file).metadata.front().icc, MakeProfile(3000));
  ExpectDecodedAsByCpu({file});
}

TEST_F(DevicePng, LeavesAHigherLevelToTheCpu) {
  const std::vector images{Draw(Content::kFlat, {9, 9, 1})};
  EXPECT_FALSE(device().Encode(images, {.format = Format::kPng, .png_level = 2}).front());
}

TEST_F(DeviceTiff, DecodesEveryLayout) {
  const std::vector<HostPages> images =
      EveryKind({SampleType::kU8, SampleType::kU16, SampleType::kF32}, 5);
  unsigned turn = 0;
  for (const std::uint32_t compression :
       {COMPRESSION_NONE, COMPRESSION_LZW, COMPRESSION_ADOBE_DEFLATE}) {
    std::vector<std::string> files;
    for (const HostPages& image : images) {
      ++turn;
      const bool floats = image.shapes.front().type == SampleType::kF32;
      files.push_back(TiffByLibtiff(
          image, {.compression = compression,
                  .predictor = compression == COMPRESSION_NONE ? 1 : 1 + turn % (floats ? 3 : 2),
                  .rows = turn % 7 < 2 ? 16U : 112U,
                  .tile_width = turn % 11 < 4 ? 48U : 0U,
                  .planar = turn % 13 < 5,
                  .big_endian = turn % 17 < 8}));
    }
    ExpectDecodedAsByCpu(files);
  }
}

TEST_F(DeviceTiff, DecodesStacksAndLongStrips) {
  for (const std::uint32_t compression : {COMPRESSION_LZW, COMPRESSION_ADOBE_DEFLATE}) {
    std::vector<std::string> files;
    for (const Content content : kContents) {
      const HostPages image = Draw(content, {400, 330, 1, SampleType::kU16}, 3);
      files.push_back(TiffByLibtiff(image, {.compression = compression, .rows = 330}));
      ASSERT_TRUE(DecodeOnCpu(files.back()).pixels == image.pixels);
    }
    ExpectDecodedAsByCpu(files);
  }
}

TEST_F(DeviceTiff, WritesTheBlocksThatTheCpuDoes) {
  std::vector<HostPages> images =
      EveryKind({SampleType::kU8, SampleType::kU16, SampleType::kF32}, 5);
  std::ranges::copy(OddShapes(), std::back_inserter(images));
  images.push_back(Draw(Content::kPhotograph, {333, 500, 1, SampleType::kU16}, 3));
  images.push_back(DecodeOnCpu(TiffByLibtiff(Draw(Content::kText, {99, 80, 5}), {.planar = true})));
  for (const TiffCompression compression :
       {TiffCompression::kDeflate, TiffCompression::kDeflatePredictor, TiffCompression::kNone}) {
    const EncodeOptions options{.format = Format::kTiff, .tiff_compression = compression};
    const std::vector<std::string> files = EncodeAll(images, options, 50'000);
    for (std::size_t i = 0; i < files.size(); ++i) {
      const std::string by_cpu = EncodeOnCpu(images[i], options);
      ASSERT_TRUE(BlocksByLibtiff(files[i]) == BlocksByLibtiff(by_cpu)) << i;
      EXPECT_TRUE(DecodeOnCpu(files[i]).pixels == images[i].pixels) << i;
      EXPECT_TRUE(compression != TiffCompression::kNone || files[i] == by_cpu) << i;
    }
    ExpectDecodedAsByCpu(files);
  }
}

TEST_F(DeviceTiff, LeavesOverviewsAndCloudOptimizedFilesToTheCpu) {
  const auto is_written = [&](const SourceStorage& storage) {
    HostPages image = Draw(Content::kText, {99, 80, 1});
    const auto native = std::make_shared<TiffTags>();
    native->source_storage = storage;
    image.metadata.resize(1);
    image.metadata.front().native = native;
    return device().Encode({&image, 1}, {Format::kTiff}).front().has_value();
  };
  EXPECT_TRUE(is_written({.tile_width = 32, .tile_height = 32}));
  EXPECT_FALSE(is_written({.tile_width = 32, .tile_height = 32, .side = 99, .overviews = {50}}));
  EXPECT_FALSE(is_written({.tile_width = 128, .tile_height = 128, .cloud_optimized = true}));
}

TEST_F(DeviceTiff, LeavesKeptTypesToTheCpu) {
  using enum SampleType;
  const DeviceCodec& codec = TiffDeviceCodec();
  for (const SampleType type : {kF32, kF16, kF64, kI32, kU32, kBool}) {
    const Shape shape{300, 300, 1, type};
    const std::string file = Write(Noise(shape), {Format::kTiff}).file;
    const FileInfo info = Probe(std::as_bytes(std::span(file)), {.keep_type = true});
    ASSERT_EQ(info.pages.front().shape, shape);
    EXPECT_EQ(codec.DecodingBytes(info, file.size()).has_value(), type == kF32);
    EXPECT_EQ(codec.EncodingBytes({&shape, 1}, {Format::kTiff}).has_value(), type == kF32);
  }
}

// Beside the quickest level, after the Sub filter for PNG and without a predictor for TIFF.
TEST_F(DeviceTiff, BothFormatsAreAsSmallAsByTheirLibraries) {
  for (const Content content : {Content::kPhotograph, Content::kLabels, Content::kText}) {
    const HostPages image = Draw(content, {640, 400, 3});
    const double most = content == Content::kPhotograph ? 1.01 : 1.3;
    const std::string png = PngByLibpng(image, PNG_FILTER_SUB, {.level = 1});
    EXPECT_LE(EncodeAll({image}, {Format::kPng}).front().size(), most * png.size());
    EXPECT_LE(EncodeOnCpu(image, {Format::kPng}).size(), most * png.size());

    const std::string tiff =
        TiffByLibtiff(image, {.compression = COMPRESSION_ADOBE_DEFLATE, .rows = 32, .level = 1});
    EXPECT_LE(EncodeAll({image}, {Format::kTiff}).front().size(), most * tiff.size());
    EXPECT_LE(EncodeOnCpu(image, {Format::kTiff}).size(), most * tiff.size());
  }
}

}  // namespace
}  // namespace sluice::codecs
