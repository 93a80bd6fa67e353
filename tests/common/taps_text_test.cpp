#include "common/filters/taps_text.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <utility>

#include "tests/common/refusal.h"

namespace sluice {
namespace {

using std::string_literals::operator""s;
using testing::HasSubstr;

const Taps kLopsided{3, 2, {1, -2, 0.5F, 4, 5, 6}};

TEST(TapsFile, OneKernelAsPeopleSaveIt) {
  for (const char* text : {
           "1 -2 0.5\n4 5 6",
           "  1   -2  .5 \n\n  4    5  6. \n\n",
           "1\t-2\t0.5\r\n4\t5\t6\r\n",
           "1 -2 0.5\r4 5 6\r",
           "\ufeff1,-2,0.5\n4,5,6\n",
           "1, -2, 1/2,\n+4, 5, 6,\n",
           "\"1\",\"-2\",\"0.5\"\n\"4\",\"5\",\"6\"\n",
           "1;-2;0,5\n4;5;6\n",
           "sep=;\n1;-2;0,5;;\n4;5;6;;\n;;;;\n",
           "My kernel,,\n,,\nc1,c2,c3\n1,-2,0.5\n4,5,6\n",
           "1 \u22122 0.5\n4 5 6\n",
           "# 3 x 2, from [1], [2]\n1.0e+00 -2.0e+00 5.0e-01  # top\n4 5 6 // bottom\n",
           "% MATLAB\n[1, -2, 0.5;\n 4, 5, 6];\n",
           "[1 -2 0.5; 4 5 6]\n",
           "[[ 1.  -2.   0.5]\n [ 4.   5.   6. ]]\n",
           "[[ 1.  -2.\n   0.5]\n [ 4.   5.\n   6. ]]\n",
           "# JSON\n[[1, -2, 0.5], [4, 5, 6]]",
           "[\n [\n  1,\n  -2,\n  0.5\n ],\n [\n  4,\n  5,\n  6\n ]\n]\n",
           "{{1, -2, 0.5},\n {4, 5, 6}};\n",
           "K = [1 -2 0.5; 4 5 6];\n",
           "K = [\n1 -2 0.5\n4 5 6\n];\n",
           "h =\n\n   1.0e+03 *\n\n   0.0010  -0.0020   0.0005\n   0.0040   0.0050   0.0060\n",
           "array([[ 1. , -2. ,  0.5],\n       [ 4. ,  5. ,  6. ]],\n      dtype=float32)\n",
           "k = np.array([\n    [1, -2, 0.5],\n    [4, 5, 6],\n])\n",
           "```text\n1 -2 0.5\n4 5 6\n```\n",
       }) {
    SCOPED_TRACE(text);
    EXPECT_EQ(ParseTapsFile(text), kLopsided);
  }
}

TEST(TapsFile, SmallKernelsKeepTheirShape) {
  EXPECT_EQ(ParseTapsFile("weight\n1\n2\n"), (Taps{1, 2, {1, 2}}));
  EXPECT_EQ(ParseTapsFile("array([1, 2,\n       3, 4])\n"), (Taps{4, 1, {1, 2, 3, 4}}));
  EXPECT_EQ(ParseTapsFile("1,2\n"), (Taps{2, 1, {1, 2}}));
  EXPECT_EQ(ParseTapsFile("0,1\n-1,0\n"), (Taps{2, 2, {0, 1, -1, 0}}));
  EXPECT_EQ(ParseTapsFile("0,1,2\n-1,0,1\n-2,-1,0\n"),
            (Taps{3, 3, {0, 1, 2, -1, 0, 1, -2, -1, 0}}));
}

TEST(TapsFile, WhatIsWrongOrAmbiguousIsNamed) {
  const std::vector<std::pair<std::string, std::string>> files{
      {"", "there are no taps"},
      {"1 2 1\n\n2 4\n", "line 3: 2 taps, but line 1 has 3"},
      {"1,,1\n2,4,2\n", "line 1: a tap is missing"},
      {"1\n\"\"\n1\n", "line 2: a tap is missing"},
      {"l 2 l\n2 4 2\n", "line 1: 'l' is not a finite number"},
      {"O.25\n0.5\n", "line 1: 'O.25' is not"},
      {"n/a\n0.5\n", "line 1: 'n/a' is not"},
      {"NaN NaN\n1 2\n", "line 1: 'NaN' is not"},
      {"1 1e39\n", "'1e39' is not a finite number"},
      {"about 1,2,1\n2,4,2\n", "line 1: 'about 1,2,1' mixes separators"},
      {"#DIV/0!,2\n3,4\n", "line 1: '#DIV/0!' is a spreadsheet's error"},
      {"1,#N/A\n3,#N/A\n", "line 1: '#N/A' is a spreadsheet's error"},
      {"(1),2,(1)\n", "'(1)' is not"},
      {"0,5\t1,5\n", "use one kind, and a point as the decimal mark"},
      {"0,5\n0,5\n", "'0,5' may be one tap or two"},
      {"0,25\n1,5\n0,25\n", "'0,25' may be one tap or two"},
      {"1;2;1\n", "semicolons may end rows or separate taps"},
      {"0,1,2\n1,2,1\n2,4,2\n1,2,1\n", "line 1: these may be column numbers"},
      {"\"\",\"V1\"\n\"1\",5\n\"2\",6\n", "line 1: a tap is missing"},
      {"[[1, 2], [3, 4]] / 10", "row 3"},
      {"np.array([[1, 2], [3, 4]]) / 10", "row 3"},
      {"np.outer([1, 2], [3, 4])", "line 1, row 1"},
      {"# k\n[[1 2\n 3]\n\n [4 5]]", "line 5, row 2: 2 taps, but line 2, row 1 has 3"},
      {"1;0,5\n2;1.200\n", "line 2: it has a point, but the file has decimal commas"},
      {"\xff\xfe\x31\0\n\0"s, "save it as UTF-8"},
  };
  for (const auto& [text, cause] : files) {
    EXPECT_THAT(Refusal([&] { ParseTapsFile(text); }), HasSubstr(cause)) << text;
  }
}

TEST(InlineTaps, RowsEndAtSemicolonsOrBrackets) {
  for (const char* text : {"1 -2 0.5;4 5 6", "1,-2,1/2; 4,5,6;", "[1 -2 0.5; 4 5 6]",
                           "[[1, -2, 0.5], [4, 5, 6]]", "1 -2 0.5\n4 5 6"}) {
    EXPECT_EQ(ParseInlineTaps(text), kLopsided) << text;
  }
  EXPECT_EQ(ParseInlineTaps("1;2"), (Taps{1, 2, {1, 2}}));
  EXPECT_EQ(Refusal([] { ParseInlineTaps("1 2;3"); }), "bad_step: row 2: 1 taps, but row 1 has 2");
}

TEST(LoadStep, AttachesTheTapsOfAFileWhateverItsName) {
  const std::string path = testing::TempDir() + std::to_string(getpid()) + "caf\xe9, b.txt";
  std::ofstream(path) << "1 -2 0.5\n4 5 6\n";
  const Step step = LoadStep("kernel:file=" + path + ",flip=1");
  std::remove(path.c_str());
  EXPECT_EQ(step.taps, kLopsided);
  EXPECT_THAT(step.text, testing::EndsWith("caf\\xe9, b.txt,flip=1"));
}

TEST(LoadStep, NamesAFileThatCannotBeRead) {
  const auto refusal = [](const std::string& path) {
    return Refusal([&] { LoadStep("kernel:file=" + path); });
  };
  EXPECT_EQ(refusal("absent.txt"), "bad_step: kernel file absent.txt: No such file or directory");
  EXPECT_EQ(refusal("."), "bad_step: kernel file .: Is a directory");
  EXPECT_THAT(refusal("/dev/zero"), HasSubstr("larger than 32 MiB"));
}

}  // namespace
}  // namespace sluice
