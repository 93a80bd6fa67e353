// FITS and .npy in pieces give what Decode and Encode give.

#include <sys/mman.h>

#include <cstdlib>
#include <format>
#include <map>
#include <thread>

#include "codecs/codec.h"
#include "codecs/fits/hdu.h"
#include "codecs/fits/tile_cache.h"
#include "codecs/planning/volumes.h"
#include "codecs/support/file_view.h"
#include "codecs/support/pixels.h"
#include "common/base/arithmetic.h"
#include "tests/codecs/memory_store.h"
#include "tests/codecs/support.h"

namespace sluice::codecs {
namespace array_pieces {
namespace {

using Cards = std::vector<std::pair<std::string, std::string>>;

std::span<const std::byte> BytesOf(const std::string& file) {
  return std::as_bytes(std::span(file));
}

std::string RandomBytes(std::size_t count) { return Noise({static_cast<int>(count), 1}).pixels; }

std::string Unit(std::string_view kind, int bits, const std::vector<int>& axes, const Cards& more,
                 std::string data) {
  FitsCards cards{kind.empty() ? FitsCard("SIMPLE", "T") : std::format("XTENSION= '{}'", kind),
                  FitsCard("BITPIX", std::to_string(bits)),
                  FitsCard("NAXIS", std::to_string(axes.size()))};
  for (int i = 0; const int side : axes)
    cards.push_back(FitsCard(std::format("NAXIS{}", ++i), std::to_string(side)));
  for (const auto& [keyword, value] : more) cards.push_back(FitsCard(keyword, value));
  data.resize(RoundUp(data.size(), kFitsBlockBytes));
  return HeaderText(cards) + data;
}

std::string Npy(std::string_view type, bool fortran, std::string_view axes, std::size_t bytes) {
  return std::string("\x93NUMPY\1\0\x76\0", 10) +
         std::format("{:117}\n",
                     std::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({})}}", type,
                                 fortran ? "True" : "False", axes)) +
         (bytes > 0 ? RandomBytes(bytes) : "");
}

// Whole rows, a single pixel's width, and the rest.
std::vector<Rect> PiecesOf(const Shape& shape) {
  const int top = shape.height / 3;
  const int rest = shape.height - top;
  std::vector<Rect> pieces{
      {1, top, shape.width - 1, rest}, {0, top, 1, rest}, {0, 0, shape.width, top}};
  std::erase_if(pieces, [](const Rect& piece) { return piece.area() == 0; });
  return pieces;
}

// Copies each page through padded pieces, and compares with the whole file.
void ExpectSameInPieces(const std::string& file, const ProbeOptions& options, Format format) {
  const FileInfo info = Probe(BytesOf(file), options);
  std::vector<std::vector<std::byte>> buffers;
  std::vector<Page> pages;
  pages.reserve(info.pages.size());
  for (const PageInfo& page : info.pages)
    pages.push_back({{buffers.emplace_back(page.shape.bytes()).data(), page.shape}});
  const Warnings read_warnings = Decode(BytesOf(file), info, pages);
  std::vector<ResultPage> results = Unchanged(pages);
  for (std::size_t i = 0; i < pages.size(); ++i) results[i].place = pages[i].place;
  const Encoded whole = Encode(results, {format});

  const auto reader = OpenPieces(BytesOf(file), info);
  for (int i = 0; ResultPage& result : results) {
    result.pixels.data = nullptr;
    result.metadata = reader->MetadataOf(i);
    result.metadata.format = info.format;
    CompleteMetadata(result.metadata, info.pages[i++]);
  }
  MemoryStore store;
  Warnings warnings;
  const auto writer = BeginPieces(results, {format}, store, warnings);
  for (int page = static_cast<int>(pages.size()); page-- > 0;) {
    const Shape& shape = info.pages[page].shape;
    std::vector<std::jthread> threads;
    for (const Rect& piece : PiecesOf(shape)) {
      threads.emplace_back([&, piece] {
        const Shape part{piece.width, piece.height, shape.channels, shape.type};
        const std::size_t stride = part.row_bytes() + (page % 2 == 0 ? 8 : 0);
        std::vector<std::byte> pixels(stride * piece.height);
        reader->Read(page, piece, {pixels.data(), part, stride});
        writer->Write(page, piece, {pixels.data(), part, stride});
      });
    }
  }
  std::ranges::copy(writer->Finish({}), std::back_inserter(warnings));
  EXPECT_TRUE(AsText(store.file()) == AsText(whole.file()));
  EXPECT_EQ(writer->least_bytes(), whole.file().size());
  EXPECT_EQ(warnings, whole.warnings);
  EXPECT_EQ(reader->warnings(), read_warnings);
}

void ExpectSameEveryWay(const std::string& file) {
  for (const int way : {0, 1, 2, 3}) {
    for (const Format format : {Format::kFits, Format::kNpy}) {
      SCOPED_TRACE(std::format("way {} to {}", way, InfoOf(format).title));
      ExpectSameInPieces(
          file, {.keep_type = way / 2 == 1, .keep_bool = false, .volume = way % 2 == 1}, format);
    }
  }
}

TEST(ArrayPieces, Fits) {
  const std::vector<std::pair<int, Cards>> kinds{{8, {}},
                                                 {16, {{"BZERO", "32768"}, {"BLANK", "7"}}},
                                                 {16, {{"BSCALE", "0.5"}, {"CRPIX3", "2"}}},
                                                 {32, {{"BZERO", "2147483648"}}},
                                                 {-64, {}}};
  for (const auto& [bits, cards] : kinds) {
    SCOPED_TRACE(bits);
    ExpectSameEveryWay(Unit("", bits, {7, 9, 3, 2}, cards, RandomBytes(378 * std::abs(bits) / 8)));
  }
  ExpectSameEveryWay(Unit("", 8, {7}, {}, "1234567"));
}

TEST(ArrayPieces, Npy) {
  for (const bool fortran : {false, true}) {
    ExpectSameEveryWay(Npy(">i2", fortran, "4, 9, 7", 504));
    ExpectSameEveryWay(Npy("<f8", fortran, "9, 7", 504));
    ExpectSameEveryWay(Npy("|b1", fortran, "9, 7, 3", 189));
    ExpectSameInPieces(Npy("<u2", fortran, "4, 9, 7, 2", 1008), {.volume = true}, Format::kFits);
  }
}

TEST(ArrayPieces, RealFits) {
  const char* samples = std::getenv("SLUICE_SAMPLES");  // NOLINT(concurrency-mt-unsafe)
  const auto folder = std::filesystem::path(samples != nullptr ? samples : "samples") / "fits";
  if (!exists(folder)) GTEST_SKIP() << "no samples at " << folder;
  const std::vector<std::string> all{"all"};
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == ".gz") continue;
    SCOPED_TRACE(entry.path());
    ExpectSameInPieces(FileContents(entry.path()), {}, Format::kFits);
    ExpectSameInPieces(FileContents(entry.path()), {.extensions = all, .volume = true},
                       Format::kFits);
  }
}

TEST(ArrayPieces, HoldsNoCopiedUnitAndOneHeader) {
  const std::string copied = Unit("IMAGE", 8, {1000, 100}, {}, RandomBytes(100'000));
  const std::string file = Unit("", 8, {5, 4, 3, 2}, {}, RandomBytes(120)) + copied;
  const std::vector<std::string> chosen{"0"};
  const ProbeOptions options{.extensions = chosen, .volume = true};
  ExpectSameInPieces(file, options, Format::kFits);
  const auto reader = OpenPieces(BytesOf(file), Probe(BytesOf(file), options));
  EXPECT_LT(reader->MetadataOf(0).bytes(), 10'000U);
  for (int page = 1; page < 6; ++page) EXPECT_EQ(reader->MetadataOf(page).bytes(), 0U);
}

TEST(ArrayPieces, VolumesThatTakeTurnsBecomeALeadingAxis) {
  const Shape shape{1, 1, 2};
  std::string pixels = "aAxXbByYcCzZ";
  std::vector<ResultPage> pages;
  pages.reserve(6);
  for (int page = 0; page < 6; ++page) {
    pages.push_back({.pixels = {reinterpret_cast<std::byte*>(&pixels[2L * page]), shape},
                     .change = {shape, shape},
                     .place = SlicePlace{page % 2, page / 2, page}});
  }
  const Encoded fits = Encode(pages, {Format::kFits});
  const Picture cube = Read(std::string(AsText(fits.file())));
  EXPECT_EQ(cube.pixels, "abcABCxyzXYZ");
  EXPECT_THAT(cube.metadata.channel_axes, testing::ElementsAre(3, 2, 2));
  EXPECT_THAT(fits.warnings, testing::ElementsAre(testing::HasSubstr("leading axis")));
  const std::string npy(AsText(Encode(pages, {Format::kNpy}).file()));
  EXPECT_THAT(npy, testing::HasSubstr("(2, 3, 1, 1, 2)"));
  EXPECT_THAT(npy, testing::EndsWith("aAbBcCxXyYzZ"));
}

TEST(ArrayPieces, RefusesATileThatIsTooLargeToHold) {
  const Cards cards{{"TFIELDS", "1"},         {"TTYPE1", "'COMPRESSED_DATA'"},
                    {"TFORM1", "'1PB'"},      {"ZIMAGE", "T"},
                    {"ZCMPTYPE", "'RICE_1'"}, {"ZBITPIX", "16"},
                    {"ZNAXIS", "2"},          {"ZNAXIS1", "9000"},
                    {"ZNAXIS2", "9000"},      {"ZTILE2", "9000"}};
  const std::string file =
      Unit("", 8, {}, {}, "") + Unit("BINTABLE", 8, {8, 1}, cards, std::string(8, '\0'));
  EXPECT_TRUE(Fails([&] { OpenPieces(BytesOf(file), Probe(BytesOf(file))); },
                    Reason::kUnsupportedFile, "tiles of over 128 MiB"));
}

TEST(ArrayPieces, TheTileCacheIsBounded) {
  FitsTileCache cache;
  int decoded = 0;
  const auto get = [&](std::size_t tile) {
    return cache.Get({nullptr, tile}, FitsTileCache::kBytes / 5, [&] {
      ++decoded;
      return std::vector{static_cast<std::byte>(tile)};
    });
  };
  std::vector<std::weak_ptr<const std::vector<std::byte>>> given;
  for (std::size_t tile = 0; tile < 20; ++tile) {
    given.push_back(get(tile));
    EXPECT_EQ(get(tile)->front(), static_cast<std::byte>(tile));
  }
  EXPECT_EQ(decoded, 20);
  EXPECT_EQ(std::ranges::count_if(given, [](const auto& tile) { return !tile.expired(); }), 4);
}

// Keeps only what is written, by its offset.
struct SparseStore final : FileStore {
  void Write(std::uint64_t offset, std::span<const std::byte> bytes) override {
    writes[offset] = AsText(bytes);
  }
  void Read(std::uint64_t /*offset*/, std::span<std::byte> /*bytes*/) override { FAIL(); }
  std::unique_ptr<FileStore> Temporary() override { return nullptr; }

  std::map<std::uint64_t, std::string> writes;
};

TEST(ArrayPieces, ReachesTheEndOfAFileOfSixGigabytes) {
  constexpr std::size_t kSamples = std::size_t{50'000} * 60'000 * 2;
  for (const std::string& header :
       {Unit("", 8, {50'000, 60'000, 2}, {}, ""), Npy("|u1", false, "2, 60000, 50000", 0)}) {
    const std::size_t size = header.size() + kSamples;
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) GTEST_SKIP() << "no room for the addresses";
    const std::span file(static_cast<std::byte*>(memory), size);
    std::ranges::copy(BytesOf(header), file.begin());
    file.back() = std::byte{'z'};

    const FileInfo info = Probe(file, {.volume = true});
    const Shape shape = info.pages.at(1).shape;
    const Rect piece{0, 59'998, 50'000, 2};
    std::vector<std::byte> pixels(100'000);
    OpenPieces(file, info)->Read(1, piece, {pixels.data(), {50'000, 2}});
    munmap(memory, size);
    EXPECT_EQ(pixels.back(), std::byte{'z'});

    std::vector<ResultPage> pages;
    for (const int slice : {0, 1})
      pages.push_back(
          {.pixels = {.shape = shape}, .change = {shape, shape}, .place = SlicePlace{0, slice}});
    SparseStore store;
    Warnings warnings;
    BeginPieces(pages, {info.format->default_output}, store, warnings)
        ->Write(1, piece, {pixels.data(), {50'000, 2}});
    ASSERT_EQ(store.writes.size(), 1U) << "adjacent rows are one write";
    EXPECT_EQ(store.writes.begin()->first, size - pixels.size());
  }
}

}  // namespace
}  // namespace array_pieces
}  // namespace sluice::codecs
