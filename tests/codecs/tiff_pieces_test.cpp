// A TIFF that is read or written in pieces is the one that Decode reads or Encode writes.

#include <tiff.h>

#include <algorithm>
#include <cstdlib>
#include <random>
#include <thread>

#include "codecs/codec.h"
#include "codecs/compression/inflate.h"
#include "codecs/support/file_view.h"
#include "codecs/support/windows.h"
#include "codecs/tiff/assembly.h"
#include "codecs/tiff/block_cache.h"
#include "codecs/tiff/tags.h"
#include "tests/codecs/foreign_files.h"
#include "tests/codecs/memory_store.h"

namespace sluice::codecs {
namespace {

ImageView ViewOfText(std::string& pixels, const Shape& shape) {
  return {reinterpret_cast<std::byte*>(pixels.data()), shape};
}

// Calls `visit` from two threads, in no order, with rectangles that cover the shape once.
void ForEachTiffPiece(const Shape& shape, int width, int height,
                      const std::function<void(const Rect&)>& visit) {
  std::vector<Rect> pieces;
  for (int y = 0; y < shape.height; y += height) {
    for (int x = 0; x < shape.width; x += width)
      pieces.push_back(SharedRect({x, y, width, height}, {0, 0, shape.width, shape.height}));
  }
  std::ranges::shuffle(pieces, std::mt19937(pieces.size()));
  const std::span first = std::span(pieces).first(pieces.size() / 2);
  const std::jthread other([&] { std::ranges::for_each(first, visit); });
  std::ranges::for_each(std::span(pieces).subspan(first.size()), visit);
}

void ExpectPiecesAsDecoded(const std::string& text, const ProbeOptions& options) {
  const std::span file = std::as_bytes(std::span(text));
  const FileInfo info = Probe(file, options);
  std::vector<std::string> whole(info.pages.size());
  std::vector<Page> pages;
  for (const PageInfo& page : info.pages) {
    whole[pages.size()].resize(page.shape.bytes());
    pages.push_back({ViewOfText(whole[pages.size()], page.shape)});
  }
  const Warnings warnings = Decode(file, info, pages);
  const auto reader = OpenPieces(file, info);
  for (int i = 0; i < std::ssize(pages); ++i) {
    const Shape& shape = info.pages[i].shape;
    std::string pixels(shape.bytes(), '#');
    ForEachTiffPiece(shape, shape.width / 3 | 1, shape.height / 4 | 1, [&](const Rect& piece) {
      reader->Read(i, piece, WindowOf(ViewOfText(pixels, shape), piece));
    });
    EXPECT_TRUE(pixels == whole[i]);
    const Metadata metadata = reader->MetadataOf(i);
    EXPECT_EQ(metadata.bytes(), pages[i].metadata.bytes());
    EXPECT_EQ(metadata.palette, pages[i].metadata.palette);
    EXPECT_EQ(metadata.zero_is_white, pages[i].metadata.zero_is_white);
    EXPECT_EQ(metadata.NativeAs<TiffTags>().premultiplied,
              pages[i].metadata.NativeAs<TiffTags>().premultiplied);
  }
  EXPECT_THAT(reader->warnings(), testing::UnorderedElementsAreArray(warnings));
}

TEST(TiffPieces, RealFilesReadAsTheyDoWhole) {
  const char* corpus = std::getenv("SLUICE_CORPUS");
  if (corpus == nullptr || !std::filesystem::is_directory(corpus))
    GTEST_SKIP() << "SLUICE_CORPUS names no folder";
  int files = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(corpus)) {
    if (!entry.path().extension().string().starts_with(".tif")) continue;
    SCOPED_TRACE(entry.path());
    const std::string file = FileContents(entry.path());
    ExpectPiecesAsDecoded(file, {});
    ExpectPiecesAsDecoded(file, {.keep_cmyk = true,
                                 .keep_indices = [](PaletteKind, bool) { return true; },
                                 .keep_type = true});
    ++files;
  }
  EXPECT_GT(files, 0);
}

TEST(TiffPieces, UncompressedSamplesOfAnyWidthAndOrderAreCutAnywhere) {
  for (const std::uint32_t bits : {1, 4, 12, 16, 24, 64}) {
    for (const std::uint32_t fill : {FILLORDER_MSB2LSB, FILLORDER_LSB2MSB}) {
      for (const std::uint32_t planes : {1, 3}) {
        SCOPED_TRACE(testing::Message() << bits << " bits in " << planes << " planes");
        const auto row_bytes = static_cast<int>((21 * bits * 3 / planes + 7) / 8);
        const TiffPage page{.tags = {{TIFFTAG_IMAGEWIDTH, 21},
                                     {TIFFTAG_IMAGELENGTH, 9},
                                     {TIFFTAG_ROWSPERSTRIP, 9},
                                     {TIFFTAG_BITSPERSAMPLE, bits},
                                     {TIFFTAG_SAMPLESPERPIXEL, 3},
                                     {TIFFTAG_FILLORDER, fill},
                                     {TIFFTAG_PLANARCONFIG, planes > 1 ? 2 : 1}},
                            .blocks = std::vector(planes, Noise({row_bytes, 9}).pixels)};
        ExpectPiecesAsDecoded(MakeTiff({page}), {});
      }
    }
  }
}

TEST(TiffPieces, SubsampledColourIsCutAnywhere) {
  const TiffPage page{.tags = {{TIFFTAG_IMAGEWIDTH, 20},
                               {TIFFTAG_IMAGELENGTH, 12},
                               {TIFFTAG_ROWSPERSTRIP, 6},
                               {TIFFTAG_SAMPLESPERPIXEL, 3},
                               {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_YCBCR}},
                      .blocks = {Noise({60, 3}).pixels, Repeat("Sluice", 30)}};
  ExpectPiecesAsDecoded(MakeTiff({page}), {});
}

TEST(TiffPieces, OneColourThatExceedsItsAlphaLeavesEveryPieceAsStored) {
  for (const char* pixels : {"azazazaz", "azazazza"}) {
    const TiffPage page{.tags = {{TIFFTAG_SAMPLESPERPIXEL, 2}},
                        .blocks = {pixels},
                        .extra_samples = {EXTRASAMPLE_ASSOCALPHA}};
    ExpectPiecesAsDecoded(MakeTiff({page}), {});
  }
}

TEST(TiffPieces, RefusesAStripThatIsTooLargeToHold) {
  const std::string text = MakeTiff({{.tags = {{TIFFTAG_IMAGEWIDTH, 1 << 14},
                                               {TIFFTAG_IMAGELENGTH, 1 << 14},
                                               {TIFFTAG_ROWSPERSTRIP, 1 << 14},
                                               {TIFFTAG_COMPRESSION, COMPRESSION_LZW}}}});
  const std::span file = std::as_bytes(std::span(text));
  const FileInfo info = Probe(file);
  EXPECT_TRUE(Fails([&] { OpenPieces(file, info); }, Reason::kUnsupportedFile,
                    "compressed strips holds 256 MiB"));
}

TEST(TiffPieces, TheCacheKeepsOnlyWhatIsNeededAgainAndFits) {
  TiffBlockCache cache;
  int decoded = 0;
  const auto decodes = [&](std::size_t index, std::size_t bytes, bool again) {
    const int before = decoded;
    cache.Get({8, index}, bytes, again, [&](std::vector<std::byte>&) { ++decoded; });
    return decoded > before;
  };
  EXPECT_TRUE(decodes(0, 16, false));
  EXPECT_TRUE(decodes(0, 16, true));
  EXPECT_FALSE(decodes(0, 16, true));
  EXPECT_TRUE(decodes(1, TiffBlockCache::kMostBytes, true));
  EXPECT_TRUE(decodes(0, 16, true));
}

// Each directory's tags but for where its blocks lie, and then those blocks.
std::vector<std::string> TiffContents(std::string_view file) {
  TagReader reader(file);
  std::vector<std::size_t> offsets;
  for (std::size_t at = reader.first(); at != 0; at = reader.After(at)) offsets.push_back(at);
  std::vector<std::string> contents;
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    Directory tags = reader.Read(offsets[i]);
    for (const double child : tags[TIFFTAG_SUBIFD].Numbers())
      offsets.push_back(static_cast<std::size_t>(child));
    const bool tiled = tags.contains(TIFFTAG_TILEOFFSETS);
    const Tag places = tags.extract(tiled ? TIFFTAG_TILEOFFSETS : TIFFTAG_STRIPOFFSETS).mapped();
    const Tag sizes =
        tags.extract(tiled ? TIFFTAG_TILEBYTECOUNTS : TIFFTAG_STRIPBYTECOUNTS).mapped();
    tags.erase(TIFFTAG_SUBIFD);
    std::string& own = contents.emplace_back();
    for (const auto& [code, tag] : tags) own += std::to_string(code) + tag.bytes;
    for (std::size_t block = 0; block < places.count(); ++block) {
      const std::string_view stored = file.substr(static_cast<std::size_t>(places.Number(block)),
                                                  static_cast<std::size_t>(sizes.Number(block)));
      const bool deflated = NumberIn(tags, TIFFTAG_COMPRESSION, 0) == COMPRESSION_ADOBE_DEFLATE;
      own += deflated ? Inflate(stored, 1 << 20).value_or("damaged") : std::string(stored);
    }
  }
  return contents;
}

Metadata TiffStoredAs(const SourceStorage& storage, bool planar = false) {
  const auto native = std::make_shared<TiffTags>();
  native->source_storage = storage;
  native->planar = planar;
  return {.native = native, .format = &formats::kTiff};
}

void ExpectPiecesAsEncoded(const Shape& shape, const Metadata& metadata,
                           TiffCompression compression, std::size_t directories) {
  const EncodeOptions options{.format = Format::kTiff, .tiff_compression = compression};
  std::string pixels = Noise(shape).pixels;
  const Picture picture{shape, pixels, metadata};
  const ResultPage page{{nullptr, shape}, metadata, {shape, shape, metadata.LayoutOf(shape)}};
  MemoryStore store;
  Warnings warnings;
  const auto writer = BeginPieces({&page, 1}, options, store, warnings);
  ForEachTiffPiece(shape, 51, 37, [&](const Rect& piece) {
    writer->Write(0, piece, WindowOf(ViewOfText(pixels, shape), piece));
  });
  EXPECT_THAT(writer->Finish({}), testing::IsEmpty());
  const std::string file(AsText(store.file()));
  const std::string whole = Write(picture, options).file;
  EXPECT_EQ(TiffContents(file).size(), directories);
  EXPECT_TRUE(TiffContents(file) == TiffContents(whole));
  EXPECT_TRUE(compression != TiffCompression::kNone || file == whole);
  EXPECT_GE(file.size(), writer->least_bytes());
  EXPECT_LE(file.size(), writer->most_bytes());
  ExpectPiecesAsDecoded(file, {});
}

TEST(TiffPieces, AreWrittenAsTheWholeIs) {
  using enum TiffCompression;
  const Shape shape{301, 233, 3, SampleType::kU16};
  const std::vector<SourceStorage> storages{
      {},
      {.side = 301, .overviews = {151, 76}},
      {.tile_width = 32, .tile_height = 16},
      {.tile_width = 32, .tile_height = 16, .side = 301, .overviews = {76, 10}},
      {.tile_width = 32,
       .tile_height = 32,
       .cloud_optimized = true,
       .side = 301,
       .overviews = {151, 76}},
      {.tile_width = 16,
       .tile_height = 32,
       .side = 301,
       .overviews = {151},
       .in_subdirectories = true}};
  for (std::size_t i = 0; i < storages.size(); ++i) {
    for (const TiffCompression compression : {kNone, kDeflate, kLzw}) {
      for (const int variant : {0, 1, 2}) {
        SCOPED_TRACE(testing::Message()
                     << i << ' ' << static_cast<int>(compression) << ' ' << variant);
        Metadata metadata = TiffStoredAs(storages[i], variant == 1);
        const bool masked = variant == 2;
        if (masked) metadata.layout = {.alpha = true, .mask = true};
        ExpectPiecesAsEncoded(shape, metadata, compression,
                              (1 + storages[i].overviews.size()) * (masked ? 2 : 1));
      }
    }
  }
}

TEST(TiffPieces, AFileWithAGapIsNotFinished) {
  const Shape shape{4, 4};
  const ResultPage page{{nullptr, shape}, {}, {shape, shape}};
  MemoryStore store;
  Warnings warnings;
  const auto writer = BeginPieces({&page, 1}, {Format::kTiff}, store, warnings);
  std::string pixels(8, 'a');
  writer->Write(0, {0, 0, 4, 2}, ViewOfText(pixels, {4, 2}));
  EXPECT_TRUE(Fails([&] { writer->Finish({}); }, Reason::kInternal, "did not cover"));
}

TEST(TiffPieces, AWidePageHasTilesOnlyIfItIsCompressed) {
  const std::vector<Page> wide{{.pixels = {nullptr, {40000, 4000}}}};
  const auto is_tiled = [&](TiffCompression compression, TiffWriting writing) {
    return ChooseTiffStorage(wide.front(), wide, {.tiff_compression = compression}, writing).tiled;
  };
  EXPECT_TRUE(is_tiled(TiffCompression::kDeflate, TiffWriting::kInPieces));
  EXPECT_FALSE(is_tiled(TiffCompression::kNone, TiffWriting::kInPieces));
  EXPECT_FALSE(is_tiled(TiffCompression::kDeflate, TiffWriting::kWhole));
}

TEST(TiffPieces, PastFourGibAStackHasImageJsFormAndAnyOtherIsABigTiff) {
  const auto head_of = [](const std::vector<Page>& pages, std::optional<TiffCompression> asked) {
    TiffAssembly assembly(pages, {.format = Format::kTiff, .tiff_compression = asked});
    assembly.PlaceAll();
    return Samples(assembly.Frame().head);
  };
  std::vector<Page> pages(130, {.pixels = {nullptr, {4096, 4096, 1, SampleType::kU16}}});
  EXPECT_THAT(head_of(pages, TiffCompression::kNone), testing::StartsWith("II+"));
  for (int i = 0; Page& page : pages) page.place = {0, i++};
  const std::string head = head_of(pages, std::nullopt);
  EXPECT_THAT(head, testing::StartsWith("II*"));
  TagReader reader(head);
  const Directory first = reader.Read(reader.first());
  EXPECT_THAT(TextIn(first, TIFFTAG_IMAGEDESCRIPTION), testing::HasSubstr("\nimages=130\n"));
  EXPECT_EQ(OffsetIn(first, TIFFTAG_STRIPOFFSETS), head.size());
  EXPECT_EQ(reader.After(reader.first()), 0);
}

}  // namespace
}  // namespace sluice::codecs
