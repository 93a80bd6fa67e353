// Small files that ask for far more memory or time than their pictures need, or that a library
// would complete with pixels of its own.

#include <sys/resource.h>
#include <tiffio.h>
#include <zlib.h>

#include "tests/codecs/foreign_files.h"

namespace sluice::codecs {
namespace {

constexpr std::uint32_t kTiffDataStart = 8;

struct TiffEntry {
  std::uint32_t value = 0;  // The offset of the values, where there are several.
  std::uint32_t count = 1;
};

// A TIFF that libtiff would not write: `data`, and then a directory of 32-bit values. Unless
// `entries` differ, it is a grey pixel in one strip.
std::string RawTiff(const std::string& data, std::map<std::uint32_t, TiffEntry> entries) {
  entries.insert({{TIFFTAG_IMAGEWIDTH, {1}},
                  {TIFFTAG_IMAGELENGTH, {1}},
                  {TIFFTAG_BITSPERSAMPLE, {8}},
                  {TIFFTAG_PHOTOMETRIC, {PHOTOMETRIC_MINISBLACK}},
                  {TIFFTAG_STRIPOFFSETS, {kTiffDataStart}},
                  {TIFFTAG_STRIPBYTECOUNTS, {static_cast<std::uint32_t>(data.size())}}});
  std::string file = "II" + LittleEndian(42, 2) + LittleEndian(kTiffDataStart + data.size(), 4) +
                     data + LittleEndian(entries.size(), 2);
  for (const auto& [tag, entry] : entries) {
    file += LittleEndian(tag, 2) + LittleEndian(TIFF_LONG, 2) + LittleEndian(entry.count, 4) +
            LittleEndian(entry.value, 4);
  }
  return file + LittleEndian(0, 4);
}

// Each row is a strip, and all of them are `strip`.
std::string TiffOfOneStrip(const std::string& strip, std::uint32_t width, std::uint32_t rows,
                           std::uint32_t compression) {
  const std::uint32_t offsets = kTiffDataStart + strip.size();
  return RawTiff(strip + Repeat(LittleEndian(kTiffDataStart, 4), rows) +
                     Repeat(LittleEndian(strip.size(), 4), rows),
                 {{TIFFTAG_IMAGEWIDTH, {width}},
                  {TIFFTAG_IMAGELENGTH, {rows}},
                  {TIFFTAG_COMPRESSION, {compression}},
                  {TIFFTAG_ROWSPERSTRIP, {1}},
                  {TIFFTAG_STRIPOFFSETS, {offsets, rows}},
                  {TIFFTAG_STRIPBYTECOUNTS, {offsets + 4 * rows, rows}}});
}

TEST(HostileTiff, TagsThatAllClaimTheWholeFileAreRefused) {
  std::map<std::uint32_t, TiffEntry> tags;
  for (std::uint32_t tag = 60'000; tag < 61'000; ++tag) tags[tag] = {kTiffDataStart, 25'000};
  EXPECT_TRUE(IsRefused(RawTiff(std::string(100'000, 'a'), tags), Reason::kCorruptFile, "again"));
}

TEST(HostileTiff, StripsMayShareTheirBytesButNotClaimFarMoreThanTheyNeed) {
  const std::string row(20'000, 'a');
  EXPECT_TRUE(Read(TiffOfOneStrip(row, 20'000, 1000, COMPRESSION_NONE)).pixels ==
              Repeat(row, 1000));
  EXPECT_TRUE(IsRefused(TiffOfOneStrip('\0' + row, 1, 1000, COMPRESSION_PACKBITS),
                        Reason::kCorruptFile, "again"));
}

TEST(HostileTiff, TilesThatLieAlmostWhollyOutsideThePictureAreRefused) {
  const auto probe = [](std::uint32_t tile_width) {
    const std::string file = RawTiff("a", {{TIFFTAG_IMAGELENGTH, {65'536}},
                                           {TIFFTAG_TILEWIDTH, {tile_width}},
                                           {TIFFTAG_TILELENGTH, {16}}});
    Probe(std::as_bytes(std::span(file)));
  };
  EXPECT_NO_THROW(probe(512));
  EXPECT_TRUE(Fails([&] { probe(1 << 18); }, Reason::kUnsupportedFile, "tiles far larger"));
}

TEST(HostileTiff, AJpegSmallerThanItsStripIsRefused) {
  const auto tiff = [](std::uint32_t width, std::uint32_t height) {
    return RawTiff(Write(Noise({16, 16, 1}), {Format::kJpeg}).file,
                   {{TIFFTAG_IMAGEWIDTH, {width}},
                    {TIFFTAG_IMAGELENGTH, {height}},
                    {TIFFTAG_COMPRESSION, {COMPRESSION_JPEG}}});
  };
  EXPECT_NO_THROW(Read(tiff(16, 16)));
  EXPECT_TRUE(IsRefused(tiff(40, 16), Reason::kCorruptFile, "Improper JPEG"));
  EXPECT_TRUE(IsRefused(tiff(16, 40), Reason::kCorruptFile, "Improper JPEG"));
}

TEST(HostileTiff, AFaxRowOfAnotherLengthIsRefused) {
  const auto tiff = [](std::uint32_t width) {
    const std::string eight_white = "\x98";
    return RawTiff(eight_white, {{TIFFTAG_IMAGEWIDTH, {width}},
                                 {TIFFTAG_BITSPERSAMPLE, {1}},
                                 {TIFFTAG_COMPRESSION, {COMPRESSION_CCITTRLE}}});
  };
  EXPECT_NO_THROW(Read(tiff(8)));
  EXPECT_TRUE(IsRefused(tiff(5), Reason::kCorruptFile, "length mismatch"));
}

TEST(HostileTiff, ARefusalHasACauseWhereLibtiffGivesNone) {
  EXPECT_TRUE(IsRefused("II" + LittleEndian(42, 2) + LittleEndian(0, 4), Reason::kCorruptFile,
                        "cannot be read"));
}

TEST(HostileWebp, AFirstChunkOfAnotherSizeIsRefusedByTheProbe) {
  const auto chunk = [](const std::string& name, const std::string& data) {
    return name + LittleEndian(data.size(), 4) + data + std::string(data.size() % 2, 0);
  };
  const std::string picture = Write(Noise({8, 8, 3}), {Format::kWebp}).file.substr(12);
  const std::string huge_lossless = '/' + LittleEndian(16'000 << 14 | 16'000, 4);
  for (const std::string& first :
       {chunk("VP8X", LittleEndian(0, 4) + Repeat(LittleEndian(16'000, 3), 2)),
        chunk("VP8L", huge_lossless), chunk(huge_lossless.substr(0, 4), "abc")}) {
    const std::string file = chunk("RIFF", std::string("WEBP").append(first).append(picture));
    EXPECT_TRUE(
        Fails([&] { Probe(std::as_bytes(std::span(file))); }, Reason::kCorruptFile, "first chunk"));
  }
}

std::string CompressedText(const std::string& key, const std::string& text) {
  std::string packed(compressBound(text.size()), 0);
  uLongf size = packed.size();
  compress(reinterpret_cast<Bytef*>(packed.data()), &size,
           reinterpret_cast<const Bytef*>(text.data()), text.size());
  return PngChunk("zTXt", key + std::string(2, 0) + packed.substr(0, size));
}

TEST(HostilePng, OnlyTheFirstXmpOfItsTextsIsInflated) {
  const auto peak_mib = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss >> 10;
  };
  const std::string xmp = "XML:com.adobe.xmp";
  const std::string text(4 << 20, 'a');
  const std::string file =
      MakePng(1, 8, 0, "a",
              Repeat(CompressedText("Comment", text), 100) + CompressedText(xmp, "<x/>") +
                  Repeat(CompressedText(xmp, text), 100));
  const auto before = peak_mib();
  EXPECT_EQ(Samples(Read(file).metadata.xmp), "<x/>");
  EXPECT_LT(peak_mib() - before, 100);
}

}  // namespace
}  // namespace sluice::codecs
