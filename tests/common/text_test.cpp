#include "common/base/text.h"

#include <gmock/gmock.h>

#include "common/base/names.h"
#include "common/formats/format_info.h"
#include "tests/common/refusal.h"

namespace sluice {
namespace {

using std::string_view_literals::operator""sv;

TEST(Text, NumbersAreDecimalsOrFractionsAndNothingMore) {
  EXPECT_EQ(ParseNumber(" +2.5e1 "), 25);
  EXPECT_EQ(ParseNumber("-.5"), -0.5);
  EXPECT_EQ(ParseNumber("-1/4"), -0.25);
  for (const char* text :
       {"", "2px", "1,5", "0x10", "+-1", "nan", "inf", "1e999", "1/0", "1/2/3"}) {
    EXPECT_EQ(ParseNumber(text), std::nullopt) << text;
  }
}

TEST(Text, SplitKeepsEmptyPartsAndJoinUndoesIt) {
  const std::vector<std::string_view> views = Split(",a,,b", ',');
  const std::vector<std::string> parts(views.begin(), views.end());
  EXPECT_THAT(parts, testing::ElementsAre("", "a", "", "b"));
  EXPECT_EQ(Join(parts, ","), ",a,,b");
}

TEST(Text, PrintableEscapesAllButPrintableUtf8) {
  EXPECT_EQ(Printable("é 图 \U0001F600"), "é 图 \U0001F600");
  EXPECT_EQ(Printable("a\n\x1b[0m\x7f"), R"(a\x0a\x1b[0m\x7f)");
  EXPECT_EQ(Printable("caf\xe9.png"), R"(caf\xe9.png)");
  EXPECT_EQ(Printable("\xc0\xaf"), R"(\xc0\xaf)");                  // Overlong.
  EXPECT_EQ(Printable("\xed\xa0\x80"), R"(\xed\xa0\x80)");          // A surrogate.
  EXPECT_EQ(Printable("\xf4\x90\x80\x80"), R"(\xf4\x90\x80\x80)");  // Past Unicode.
}

TEST(Text, AQuoteCutInsideACharacterIsStillUtf8) {
  const std::string start(59, 'a');
  EXPECT_EQ(Quoted(start + "图"), "'" + start + R"(\xe5...')");
}

TEST(Names, ParseTakesAnyCaseAndOtherSpellings) {
  EXPECT_EQ(Parse<Format>(" JPEG "), Format::kJpeg);
  EXPECT_EQ(Parse<Format>("tif"), Format::kTiff);
  EXPECT_EQ(Parse<Border>("Constant"), Border::kConstant);
  EXPECT_EQ(Refusal([] { Parse<SampleType>("double"); }),
            "bad_option: unknown sample type 'double'; choose from u8, u16, i16, f32, f16, f64, "
            "i32, u32, bool");
}

TEST(Names, ReachTheLastValueAndNoFurther) {
  EXPECT_EQ(Name(Reason::kInternal), "internal");
  EXPECT_EQ(Name(Stage::kSend), "send");
  EXPECT_EQ(Name(Format::kPnm), "pnm");
  EXPECT_EQ(Name(Reason::kOk), "unknown");
}

std::optional<Format> FormatOf(std::string_view start) {
  const FormatInfo* format = FormatOfContent(std::as_bytes(std::span(start)));
  return format != nullptr ? std::optional(format->output->format) : std::nullopt;
}

TEST(Signature, KnowsEachFormat) {
  EXPECT_EQ(FormatOf("\xff\xd8\xff\xe1"), Format::kJpeg);
  EXPECT_EQ(FormatOf("\x89PNG\r\n\x1a\n"), Format::kPng);
  EXPECT_EQ(FormatOf("II*\0"sv), Format::kTiff);
  EXPECT_EQ(FormatOf("MM\0+"sv), Format::kTiff);
  EXPECT_EQ(FormatOf("RIFF....WEBP"), Format::kWebp);
  EXPECT_EQ(FormatOf("BM............\x28\0\0\0"sv), Format::kBmp);
  EXPECT_EQ(FormatOf("P6\n640 480"), Format::kPnm);
  EXPECT_EQ(FormatOf("P2\r\n# by hand"), Format::kPnm);
}

TEST(Signature, IsNotFooledByLookalikes) {
  for (const char* start : {"", "\xff\xd8", "BM", "BMW service notes, 2019", "P1 is urgent",
                            "P12 34", "RIFF", "RIFF....WAVE", "II*"}) {
    EXPECT_EQ(FormatOf(start), std::nullopt) << start;
  }
}

}  // namespace
}  // namespace sluice
