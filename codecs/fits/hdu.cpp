#include "codecs/fits/hdu.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <format>
#include <utility>

#include "codecs/support/refusals.h"
#include "common/base/arithmetic.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {
namespace {

constexpr int kMostFitsAxes = 999;
constexpr int kMostHdusBeforeImage = 1000;

bool IsEndCard(std::string_view card) {
  return card.starts_with("END") && CardText(card).empty() && card[3] != '-' && card[3] != '_' &&
         std::isalnum(static_cast<unsigned char>(card[3])) == 0;
}

// Nothing where the file has no further unit. Other bytes may follow the last one.
std::optional<FitsCards> ReadHduHeader(FitsStream& stream, std::string_view first_keyword) {
  std::string_view bytes = stream.TakeUpTo(kFitsCardBytes);
  if (bytes.empty() || !first_keyword.starts_with(bytes.substr(0, first_keyword.size()))) {
    return std::nullopt;
  }
  if (bytes.size() < kFitsCardBytes) throw CutShort(formats::kFits);
  FitsCards cards;
  for (; !IsEndCard(bytes); bytes = stream.Take(kFitsCardBytes)) {
    std::string& card = cards.emplace_back(bytes);
    std::ranges::replace_if(card, [](char letter) { return letter >= 0 && letter < ' '; }, ' ');
    card.erase(card.find_last_not_of(' ') + 1);
    if (!stream.MayHold(cards.size() * kFitsCardBytes)) {
      throw Error(Reason::kTooLarge, "the gzipped FITS file has a header of over 8 MiB");
    }
  }
  stream.SkipPadding();
  return cards;
}

// `prefix` is `z` for the image that a table of tiles holds.
std::vector<std::int64_t> AxesIn(const CardIndex& header, const std::string& prefix = "") {
  const std::int64_t count = CountIn(header, prefix + "naxis");
  if (count > kMostFitsAxes) throw Corrupt(formats::kFits, std::format("it has {} axes", count));
  std::vector<std::int64_t> axes;
  for (int axis = 1; axis <= count; ++axis) {
    axes.push_back(CountIn(header, std::format("{}naxis{}", prefix, axis)));
  }
  return axes;
}

int BitsIn(const CardIndex& header, const std::string& prefix = "") {
  const std::int64_t bits = header.Integer(prefix + "bitpix").value_or(0);
  if (std::ranges::count(std::array{8, 16, 32, 64, -32, -64}, bits) == 0) {
    throw Corrupt(formats::kFits, "its BITPIX names no type of sample");
  }
  return static_cast<int>(bits);
}

// No more than 2^53, which no file reaches.
std::size_t HduDataBytes(const CardIndex& header, bool plain_image) {
  constexpr double kMost = 0x1p53;
  std::vector<std::int64_t> axes = AxesIn(header);
  if (axes.empty()) return 0;
  // Random groups, an old form of table, mark themselves by an empty first axis.
  if (header.Text("groups") == "T" && axes[0] == 0) axes[0] = 1;
  double count = 1;
  for (const std::int64_t side : axes) count = std::min(kMost, count * side);
  if (!plain_image) count = (count + CountIn(header, "pcount", 0)) * CountIn(header, "gcount", 1);
  return static_cast<std::size_t>(std::min(kMost, count * std::abs(BitsIn(header)) / 8));
}

}  // namespace

std::int64_t CountIn(const CardIndex& header, const std::string& keyword,
                     std::optional<std::int64_t> unsaid) {
  const std::optional<std::int64_t> count = header.Has(keyword) ? header.Integer(keyword) : unsaid;
  if (count && *count >= 0) return *count;
  std::string name = keyword;
  for (char& letter : name) letter = static_cast<char>(std::toupper(letter));
  throw Corrupt(formats::kFits, std::format("its {} is missing, or is no count", name));
}

std::string HeaderText(const FitsCards& cards) {
  std::string text;
  for (std::string card : cards) {
    card.resize(kFitsCardBytes, ' ');
    text += card;
  }
  text += "END";
  text.resize(RoundUp(text.size(), kFitsBlockBytes), ' ');
  return text;
}

std::optional<Hdu> ReadHdu(FitsStream& stream, int number) {
  std::optional<FitsCards> cards = ReadHduHeader(stream, number == 0 ? "SIMPLE" : "XTENSION");
  if (!cards) return std::nullopt;
  Hdu hdu{.cards = std::move(*cards)};
  const CardIndex header(hdu.cards);
  const std::string_view kind = header.Text("xtension");
  hdu.tiled = number > 0 && kind != "IMAGE" && header.Text("zimage") == "T";
  const std::string prefix = hdu.tiled ? "z" : "";
  hdu.axes = AxesIn(header, prefix);
  hdu.image = (number == 0 || kind == "IMAGE" || kind == "IUEIMAGE" || hdu.tiled) &&
              !hdu.axes.empty() && std::ranges::count(hdu.axes, 0) == 0;
  hdu.data_bytes = HduDataBytes(header, hdu.image && !hdu.tiled);
  if (hdu.image) hdu.bits = BitsIn(header, prefix);
  return hdu;
}

Hdu FindImageHdu(FitsStream& stream) {
  std::optional<FitsCards> primary;
  bool follows_others = false;
  for (int number = 0; number <= kMostHdusBeforeImage; ++number) {
    std::optional<Hdu> hdu = ReadHdu(stream, number);
    if (!hdu)
      throw Unsupported(formats::kFits, follows_others ? "tables but no image" : "no image");
    if (hdu->image) {
      hdu->primary = std::move(primary);
      hdu->follows_others = follows_others;
      return *std::move(hdu);
    }
    if (number == 0) primary = std::move(hdu->cards);
    follows_others |= number > 0 || hdu->data_bytes > 0;
    stream.Require(hdu->data_bytes);
    stream.Skip(hdu->data_bytes);
    stream.SkipPadding();
  }
  throw Unsupported(formats::kFits,
                    std::format("no image in its first {} extensions", kMostHdusBeforeImage));
}

}  // namespace sluice::codecs
