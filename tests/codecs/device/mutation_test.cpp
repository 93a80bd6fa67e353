// Damaged streams. The device may leave any to the CPU, but what it takes, the CPU must read alike.
// SLUICE_MUTATIONS sets how many of each kind are tried.

#include <png.h>
#include <tiff.h>
#include <zlib.h>

#include <cstdlib>
#include <random>

#include "tests/codecs/device/pictures.h"
#include "tests/codecs/device/support.h"
#include "tests/codecs/foreign_files.h"

namespace sluice::codecs {
namespace {

constexpr int kMutantsInBatch = 100;

// A file, and the bytes of it that are compressed.
struct Original {
  std::string file;
  std::size_t start;
  std::size_t end;
};

void Damage(std::string& file, std::size_t start, std::size_t end, std::mt19937& random) {
  // The first bytes hold the codes, so they are hit more often.
  const std::size_t range =
      random() % 4 == 0 ? std::min<std::size_t>(end - start, 80) : end - start;
  const std::size_t at = start + random() % range;
  const std::size_t count = std::min<std::size_t>(end - at, 1 + random() % 20);
  const auto place = file.begin() + static_cast<std::ptrdiff_t>(at);
  switch (random() % 4) {
    case 0:
      *place = static_cast<char>(random());
      break;
    case 1:
      std::fill_n(place, count, random() % 2 == 0 ? '\0' : '\xFF');
      break;
    case 2:
      file.replace(at, end - at - count, file.substr(at + count, end - at - count));
      break;
    default:
      *place = static_cast<char>(*place ^ 1 << random() % 8);
  }
}

// Makes the checksums of a PNG's only stream fit it, or nearly all damage would end at those.
void MendChecksums(std::string& file, std::size_t start, std::size_t end, bool adler_too) {
  const auto put = [&](std::size_t at, uLong sum) {
    for (const int shift : {24, 16, 8, 0}) file[at++] = static_cast<char>(sum >> shift);
  };
  auto* bytes = reinterpret_cast<Bytef*>(file.data());
  if (adler_too) {
    std::vector<Bytef> rows(1 << 16);
    uLongf size = rows.size();
    uncompress(rows.data(), &size, bytes + start, end - start);
    put(end - 4, adler32_z(1, rows.data(), size));
  }
  put(end, crc32_z(0, bytes + start - 4, end - start + 4));
}

class Mutants : public DeviceTest {
 protected:
  void Try(const std::vector<Original>& originals, bool png = false) {
    const char* asked = std::getenv("SLUICE_MUTATIONS");
    const int count = asked != nullptr ? std::stoi(asked) : 2500;
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): to be repeatable
    for (int done = 0; done < count && !HasFailure(); done += kMutantsInBatch) {
      std::vector<std::string> files;
      for (int i = 0; i < kMutantsInBatch; ++i) {
        auto [file, start, end] = originals[random() % originals.size()];
        Damage(file, start, end, random);
        if (png) MendChecksums(file, start, end, random() % 4 != 0);
        files.push_back(std::move(file));
      }
      files.push_back(originals[done / kMutantsInBatch % originals.size()].file);
      Compare(files);
    }
    RecordProperty("taken", taken_);
    RecordProperty("refused", refused_);
    RecordProperty("left", left_);
    EXPECT_GT(refused_, count / 10);
  }

  [[nodiscard]] int taken() const { return taken_; }

 private:
  void Compare(const std::vector<std::string>& files) {
    const std::vector<std::optional<HostPages>> decoded = device().Decode(files);
    EXPECT_TRUE(decoded.back()) << "a sound file was spoilt by its batch";
    for (std::size_t i = 0; i + 1 < files.size(); ++i) {
      HostPages expected;
      const Status status = Outcome([&] { expected = DecodeOnCpu(files[i]); });
      const std::optional<HostPages>& found = decoded[i];
      ++(found ? taken_ : (status.ok() ? left_ : refused_));
      if (!found) continue;
      ASSERT_EQ(status.message, "") << i;
      ASSERT_TRUE(AreAlike(*found, expected)) << i;
    }
  }

  int taken_ = 0;
  int refused_ = 0;
  int left_ = 0;  // To the CPU, which could read them.
};

std::vector<Original> TiffOriginals(std::uint32_t compression) {
  std::vector<Original> originals;
  for (const Content content : kContents) {
    const std::string file =
        TiffByLibtiff(Draw(content, {90, 64, 1, SampleType::kU16}),
                      {.compression = compression, .predictor = 2, .rows = 48, .big_endian = true});
    // libtiff writes the directory after the strips.
    const auto byte = [&](int at) { return static_cast<std::uint8_t>(file[at]); };
    originals.push_back({file, 8, std::size_t{256} * byte(6) + byte(7)});
  }
  return originals;
}

TEST_F(Mutants, OfPng) {
  std::vector<Original> originals;
  for (const Content content : kContents) {
    for (const ZlibSettings& zlib : {ZlibSettings{}, {.strategy = Z_FIXED}, {.memory = 2}}) {
      const std::string file = PngByLibpng(Draw(content, {50, 40, 3}), PNG_ALL_FILTERS, zlib);
      originals.push_back({file, file.find("IDAT") + 4, file.size() - 16});
    }
  }
  Try(originals, /*png=*/true);
  EXPECT_GT(taken(), 0);
}

TEST_F(Mutants, OfDeflateTiff) { Try(TiffOriginals(COMPRESSION_ADOBE_DEFLATE)); }

TEST_F(Mutants, OfLzwTiff) {
  Try(TiffOriginals(COMPRESSION_LZW));
  EXPECT_GT(taken(), 0);
}

TEST_F(Mutants, OfJpeg) {
  std::vector<Original> originals;
  for (const Content content : kContents) {
    const HostPages image = Draw(content, {99, 75, 3});
    for (const JpegKind kind : {JpegKind::kBaseline, JpegKind::kRestarts}) {
      const std::string file = MakeJpeg({image.shapes.front(), image.pixels.front()}, kind);
      originals.push_back({file, file.find("\xFF\xDA"), file.size() - 2});
      originals.push_back({file, file.find("\xFF\xC4"), file.size() - 2});
    }
  }
  Try(originals);
  EXPECT_GT(taken(), 0);
}

}  // namespace
}  // namespace sluice::codecs
