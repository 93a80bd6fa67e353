#include "codecs/pnm/header.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <format>
#include <string>

#include "codecs/support/refusals.h"
#include "common/base/text.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {
namespace {

// Takes the next word off `header.rest`, with the one space that ends it. By Netpbm's definition,
// a comment may lie in the middle of a word.
std::string TakePnmWord(PnmHeader& header) {
  constexpr std::size_t kLongestWord = 256;
  std::string word;
  while (word.size() < kLongestWord) {
    while (SkipPnmComment(header.rest)) header.has_comments = true;
    if (header.rest.empty()) throw CutShort(formats::kPnm);
    const char letter = header.rest.front();
    header.rest.remove_prefix(1);
    if (kPnmSpace.find(letter) == std::string_view::npos) {
      word += letter;
    } else if (!word.empty()) {
      return word;
    }
  }
  throw Corrupt(formats::kPnm, "its header has no end");
}

double TakePnmNumber(PnmHeader& header) {
  const std::optional<double> number = ParseNumber(TakePnmWord(header));
  if (!number) throw Corrupt(formats::kPnm, "its header holds something other than a number");
  return *number;
}

std::int64_t TakePnmInteger(PnmHeader& header) {
  const double number = TakePnmNumber(header);
  if (number != std::round(number)) throw Corrupt(formats::kPnm, "its header holds a fraction");
  return static_cast<std::int64_t>(std::clamp(number, -1e18, 1e18));
}

struct PnmCounts {
  std::int64_t width = 0;
  std::int64_t height = 0;
  std::int64_t channels = 0;
  std::int64_t maximum = 0;
};

PnmCounts TakePamCounts(PnmHeader& header) {
  PnmCounts counts;
  std::string type;
  for (std::string word = TakePnmWord(header); word != "ENDHDR"; word = TakePnmWord(header)) {
    if (word == "WIDTH") counts.width = TakePnmInteger(header);
    if (word == "HEIGHT") counts.height = TakePnmInteger(header);
    if (word == "DEPTH") counts.channels = TakePnmInteger(header);
    if (word == "MAXVAL") counts.maximum = TakePnmInteger(header);
    if (word == "TUPLTYPE") type = TakePnmWord(header);
  }
  const bool known = type.empty() || type.ends_with("_ALPHA") == (counts.channels % 2 == 0);
  if (counts.channels > 4 || !known) {
    throw Unsupported(formats::kPnm,
                      std::format("{} channels of the type {}", counts.channels, Quoted(type)));
  }
  return counts;
}

}  // namespace

std::size_t PnmHeader::sample_bytes() const {
  if (text) return shape.samples();
  return bitmap ? (shape.width + std::size_t{7}) / 8 * shape.height : shape.bytes();
}

PnmHeader ReadPnmHeader(std::string_view file) {
  const char kind = file.at(1);
  const bool floats = kind > '9';
  PnmHeader header{
      .text = kind < '4', .bitmap = kind == '1' || kind == '4', .rest = file.substr(2)};
  PnmCounts counts{.channels = kind == '3' || kind == '6' || kind == 'F' ? 3 : 1, .maximum = 1};
  if (kind == '7') {
    counts = TakePamCounts(header);
  } else {
    counts.width = TakePnmInteger(header);
    counts.height = TakePnmInteger(header);
    if (floats) header.scale = TakePnmNumber(header);
    if (!floats && !header.bitmap) counts.maximum = TakePnmInteger(header);
  }
  if (counts.maximum < 1 || counts.maximum > 65535) {
    throw Corrupt(formats::kPnm, std::format("its maximum value is {}", counts.maximum));
  }
  header.maximum = static_cast<int>(counts.maximum);
  const SampleType integer = header.maximum > 255 ? SampleType::kU16 : SampleType::kU8;
  header.shape = CheckedShape(formats::kPnm, counts.width, counts.height, counts.channels,
                              floats ? SampleType::kF32 : integer);

  // Only one space follows the header, unless it is a CRLF and the file has a byte to spare.
  if (header.rest.size() == header.sample_bytes() + 1 &&
      file.substr(file.size() - header.rest.size() - 1, 2) == "\r\n") {
    header.rest.remove_prefix(1);
  }
  if (header.rest.size() < header.sample_bytes()) throw CutShort(formats::kPnm);
  return header;
}

bool SkipPnmComment(std::string_view& text) {
  if (!text.starts_with('#')) return false;
  text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size() - 1) + 1);
  return true;
}

}  // namespace sluice::codecs
