#include "codecs/fits/header.h"

#include <algorithm>
#include <array>
#include <format>
#include <iterator>
#include <map>
#include <utility>

#include "codecs/fits/conventions.h"
#include "codecs/fits/wcs.h"
#include "common/base/text.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {
namespace {

using LostCardNames = std::map<CardLoss, std::vector<std::string>>;

constexpr auto kCardLossWarnings = std::to_array<std::pair<CardLoss, std::string_view>>({
    {CardLoss::kCoordinates,
     "the FITS coordinates lost a distortion or an axis, as these cards had to be dropped"},
    {CardLoss::kUnfit, "these FITS cards were dropped, as they do not fit the result"},
    {CardLoss::kValues, "these FITS cards were dropped, as the values that they describe changed"},
    {CardLoss::kFlux,
     "these FITS cards were dropped, as a resize keeps the mean of the pixels and not their sum"},
    {CardLoss::kPointer,
     "these FITS cards were dropped, as they name extensions that the result lacks"},
});

void NoteLostCard(std::string name, std::vector<std::string>& names) {
  constexpr std::size_t kMostNamed = 20;
  if (names.size() > kMostNamed || std::ranges::count(names, name) > 0) return;
  names.push_back(names.size() < kMostNamed ? std::move(name) : "and others");
}

// A comment explains its keyword, and so stays with that.
void ExchangeAxesOfCards(FitsCards& cards) {
  const FitsCards before = cards;
  const CardIndex index(before);
  for (std::string& card : cards) {
    std::string name = ExchangedWcsName(card);
    if (name.empty()) name = ExchangedConventionName(card);
    if (!name.empty()) card = RenamedCard(card, name, CardComment(index.Card(Lower(name))));
  }
}

void FollowCards(FitsCards& cards, const FitsCards& inherited, const PageChange& change,
                 const FitsHeader& image, int depth_axis, LostCardNames& lost) {
  FitsCards all = cards;
  all.insert(all.end(), inherited.begin(), inherited.end());
  const WcsFollower wcs(all, change, depth_axis, 2 + static_cast<int>(image.volume_axes.size()));
  const CardContext context(all, change);
  FitsCards kept;
  CardLoss loss = CardLoss::kNone;
  for (std::string& card : cards) {
    // A long text goes on in further cards, which share the fate of the first.
    if (!card.starts_with("CONTINUE")) {
      loss = wcs.Follow(card);
      if (loss == CardLoss::kNone && !IsWcsCard(card)) loss = FollowConvention(card, context);
      // Such cards name other units, and a distortion's table is true until the pixels move.
      const bool in_place = !change.moves() && !change.moves_slices() && !change.changes_channels();
      if (image.keeps_units &&
          (loss == CardLoss::kPointer || (loss == CardLoss::kCoordinates && in_place))) {
        loss = CardLoss::kNone;
      }
      if (loss != CardLoss::kNone) NoteLostCard(CardName(card), lost[loss]);
    }
    if (loss == CardLoss::kNone) kept.push_back(std::move(card));
  }
  std::ranges::move(wcs.MovedDefaults(), std::back_inserter(kept));
  if (change.exchanges_sides()) ExchangeAxesOfCards(kept);
  cards = std::move(kept);
}

// Returns whether it found any.
bool ReplaceIllegalCharacters(FitsCards& cards) {
  bool found = false;
  for (std::string& card : cards) {
    for (char& letter : card) {
      if (letter >= ' ' && letter <= '~') continue;
      letter = '?';
      found = true;
    }
  }
  return found;
}

}  // namespace

bool DescribesStorage(std::string_view card) {
  return KeywordParts(card).IsAnyOf(
      {"simple", "xtension", "bitpix",  "naxis",   "naxis#",   "extend",   "nextend", "pcount",
       "gcount", "groups",   "ptype#",  "pscal#",  "pzero#",   "blocked",  "bscale",  "bzero",
       "blank",  "end",      "datamin", "datamax", "datamean", "checksum", "datasum", "datamd#"});
}

std::size_t FitsHeader::bytes() const {
  constexpr std::size_t kStringBytes = 128;  // A card, and the cost of allocating it.
  std::size_t bytes = kStringBytes * (cards.size() + (primary ? primary->size() : 0));
  for (const std::vector<CopiedUnit>* units : {&before, &after}) {
    for (const CopiedUnit& unit : *units)
      bytes += unit.header.size() + (unit.held ? unit.held->size() : 0);
  }
  return bytes;
}

bool FitsHeader::describes_channel_axes() const {
  const auto describes = [](const std::string& card) {
    return DescribesAxisAfter(2, KeywordParts(card));
  };
  return std::ranges::any_of(cards, describes) ||
         (primary && std::ranges::any_of(*primary, describes));
}

// The observer's place. A latitude on the sky or the Sun has other keywords.
void FitsHeader::Remove(const Strip& strip) {
  if (!strip.gps) return;
  const auto is_site = [](const std::string& card) {
    constexpr std::string_view kKeywords[] = {
        "sitelat",  "sitelong", "siteelev", "lat-obs",  "long-obs", "alt-obs", "obs-lat",
        "obs-long", "obs-elev", "latitude", "longitud", "geolat",   "geolon"};
    const std::string keyword = CardKeyword(card);
    return keyword.starts_with("obsgeo") || keyword.starts_with("gps") ||
           std::ranges::count(kKeywords, keyword) > 0;
  };
  std::erase_if(cards, is_site);
  if (primary) std::erase_if(*primary, is_site);
}

void FitsHeader::WarnOfLoss(const FormatInfo& written, Warnings& warnings) const {
  if (!cards.empty() || primary) warnings.push_back(NotWritten("FITS header", written));
  if (!before.empty() || !after.empty()) {
    warnings.push_back(NotWritten("rest of the FITS file", written));
  }
}

// A projection keeps its axis where that has coordinates, or where later axes that have them would
// get other numbers.
bool FitsHeader::FollowDepth(const DepthChange& depth) {
  if (volume_axes.empty()) {
    if (depth.to > 1) volume_axes = {depth.to};
  } else if (depth.projected && depth.to == 1 && !describes_channel_axes()) {
    volume_axes.erase(volume_axes.begin() + (depth_axis - 3));
    return false;
  } else {
    volume_axes.at(depth_axis - 3) = depth.to;
  }
  return true;
}

void FitsHeader::Follow(const PageChange& change, Warnings& warnings) {
  bool illegal = ReplaceIllegalCharacters(cards);
  if (primary) illegal |= ReplaceIllegalCharacters(*primary);
  if (illegal) {
    warnings.emplace_back("characters in the FITS header became '?': FITS allows only ASCII");
  }

  const int followed_axis = depth_axis != 0 && FollowDepth(change.depth) ? depth_axis : 0;
  const bool moves = change.moves() || change.moves_slices();
  if (moves && (!before.empty() || !after.empty())) {
    warnings.emplace_back(
        "the FITS file's other units were copied as they are: their pixels and positions are still "
        "the original's");
  }

  LostCardNames lost;
  const bool inherits = primary && CardIndex(cards).Text("inherit") == "T";
  FollowCards(cards, inherits ? *primary : FitsCards(), change, *this, followed_axis, lost);
  if (primary) {
    FollowCards(*primary, {}, change, *this, followed_axis, lost);
  } else if (!keeps_units || moves || change.changes_channels() || !change.values.keeps_levels()) {
    // A primary image's cards describe that image, and may not fit this one any more.
    if (keeps_units && CardIndex(cards).Text("inherit") == "T")
      NoteLostCard("INHERIT", lost[CardLoss::kUnfit]);
    std::erase_if(cards, [](const std::string& card) { return CardKeyword(card) == "inherit"; });
  }
  for (const auto& [loss, warning] : kCardLossWarnings) {
    if (lost.contains(loss)) warnings.push_back(std::format("{}: {}", warning, Join(lost[loss])));
  }

  // Such cards are left only where the chain kept the quantity.
  if (std::ranges::any_of(cards, CalibratesValues) ||
      (primary && std::ranges::any_of(*primary, CalibratesValues))) {
    physical_scale = 1 / change.values.range_gain;
  }
}

}  // namespace sluice::codecs
