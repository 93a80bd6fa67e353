// Files of several pages, and work that is cancelled.

#include <tiffio.h>

#include <future>

#include "common/base/names.h"
#include "tests/codecs/foreign_files.h"

namespace sluice::codecs {
namespace {

class ThreePages : public testing::Test {
 protected:
  ThreePages() {
    for (std::size_t i = 0; i < pixels.size(); ++i) {
      pages.push_back({{reinterpret_cast<std::byte*>(pixels[i].data()), info.pages.at(i).shape}});
    }
  }

  const std::string text =
      MakeTiff({{},
                {.tags = {{TIFFTAG_IMAGEWIDTH, 1}, {TIFFTAG_ORIENTATION, 8}}, .blocks = {"ef"}},
                {.blocks = {"ghij"}}});
  const std::span<const std::byte> file = std::as_bytes(std::span(text));
  const FileInfo info = Probe(file);
  std::vector<std::string> pixels{"....", "..", "...."};
  std::vector<Page> pages;
};

TEST_F(ThreePages, EachHasItsOwnShapeAndMetadata) {
  ASSERT_EQ(info.pages.size(), 3);
  EXPECT_EQ(info.pages[1].shape, (Shape{1, 2}));
  EXPECT_EQ(info.pages[1].orientation, 8);
  Decode(file, info, pages);
  EXPECT_THAT(pixels, testing::ElementsAre("abcd", "ef", "ghij"));
  EXPECT_EQ(pages[1].metadata.orientation, 8);
  EXPECT_EQ(pages[2].metadata.orientation, 1);
}

TEST_F(ThreePages, OnlyAFormatThatClaimsPagesTakesThem) {
  for (const Format format : kFormats) {
    SCOPED_TRACE(Name(format));
    std::array<std::byte, 16> samples{};
    const std::vector<Page> stack(3, {{samples.data(), HeldBy(format, {2, 2})}});
    const auto encode = [&] { return Encode(Unchanged(stack), {format}).bytes; };
    if (OutputOf(format).pages) {
      const std::vector<std::uint8_t> written = encode();
      const std::vector<std::string> all{"all"};
      EXPECT_EQ(Probe(std::as_bytes(std::span(written)), {.extensions = all}).pages.size(), 3);
    } else {
      EXPECT_TRUE(Fails(encode, Reason::kFormatCannotHold, "3 pages"));
    }
  }
}

TEST_F(ThreePages, DecodingStopsAtTheNextPageOnceItIsCancelled) {
  const auto first_is_done = [&] { return pixels[0] == "abcd"; };
  EXPECT_TRUE(Fails([&] { Decode(file, info, pages, {first_is_done}); }, Reason::kUnavailable,
                    "cancelled"));
  EXPECT_THAT(pixels, testing::ElementsAre("abcd", "..", "...."));
}

TEST_F(ThreePages, EncodingStopsWheneverItIsCancelled) {
  int asked = 0;
  Encode(Unchanged(pages), {Format::kTiff}, {[&] { return ++asked < 0; }});
  ASSERT_GE(asked, 3);
  for (int allowed = 0; allowed < asked; ++allowed) {
    int left = allowed;
    EXPECT_TRUE(
        Fails([&] { Encode(Unchanged(pages), {Format::kTiff}, {[&] { return left-- == 0; }}); },
              Reason::kUnavailable, "cancelled"));
  }
}

TEST(Pages, AreCountedBeforeTheirHeadersAreRead) {
  const std::string file = MakeTiff({{}, {.tags = {{TIFFTAG_BITSPERSAMPLE, 40}}}});
  const auto probe = [&](std::size_t most) {
    return Outcome([&] {
      Probe(std::as_bytes(std::span(file)), {.check_page_count = [&](std::size_t count) {
              if (count > most) throw Error(Reason::kTooLarge, std::to_string(count));
            }});
    });
  };
  EXPECT_EQ(probe(1).message, "2");
  EXPECT_EQ(probe(2).reason, Reason::kUnsupportedFile);
}

TEST(Cancelling, AtAnyPointIsNotTakenForAFault) {
  for (const Format format : kFormats) {
    Picture picture = Noise(HeldBy(format, {300, 280, 1}));
    const std::string text = Write(picture, {format}).file;
    const auto file = std::as_bytes(std::span(text));
    const FileInfo info = Probe(file);
    std::vector<std::byte> pixels(info.pages.front().shape.bytes());
    for (const int asks : {1, 2, 3, 5, 9}) {
      int left = 0;
      Control control{[&] { return left-- <= 0; }};
      control.parallel_for = [](std::size_t count, const auto& body) {
        auto odd = std::async(std::launch::async, [&] {
          for (std::size_t part = 1; part < count; part += 2) body(part);
        });
        for (std::size_t part = 0; part < count; part += 2) body(part);
        odd.get();
      };
      const auto check = [&](const std::function<void()>& code) {
        left = asks;
        const Status status = Outcome(code);
        EXPECT_EQ(status.reason, left < 0 ? Reason::kUnavailable : Reason::kOk)
            << Name(format) << " after " << asks << ": " << status.message;
      };
      Page page{{pixels.data(), info.pages.front().shape}};
      check([&] { Decode(file, info, {&page, 1}, control); });
      page = {{reinterpret_cast<std::byte*>(picture.pixels.data()), picture.shape}};
      check([&] { Encode(Unchanged({&page, 1}), {format}, control); });
    }
  }
}

TEST(Cancelling, StopsEveryFormatBeforeItStarts) {
  for (const Format format : kFormats) {
    const Shape shape = HeldBy(format, {8, 8, 3});
    const std::string text = Write(Noise(shape), {format}).file;
    const auto file = std::as_bytes(std::span(text));
    std::vector<std::byte> pixels(shape.bytes());
    std::vector<Page> pages{{{pixels.data(), shape}}};
    const Control always{[] { return true; }};
    EXPECT_TRUE(Fails([&] { Decode(file, Probe(file), pages, always); }, Reason::kUnavailable, ""));
    EXPECT_TRUE(
        Fails([&] { Encode(Unchanged(pages), {format}, always); }, Reason::kUnavailable, ""));
  }
}

}  // namespace
}  // namespace sluice::codecs
