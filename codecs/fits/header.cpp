#include "codecs/fits/header.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>

#include "codecs/fits/sections.h"
#include "codecs/fits/wcs.h"
#include "common/base/text.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {
namespace {

// What a change does to a card that is not part of the WCS.
enum class Fate {
  kTrue,   // It needed no edit, or has had one.
  kStale,  // It describes the old size, but no standard says how to bring it up to date.
  kDropped,
};

bool StartsWithAny(std::string_view keyword, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](auto start) { return keyword.starts_with(start); });
}

// The part of the image that its detector's sections correspond to.
Section DataSection(const FitsCards& cards, const Shape& shape) {
  const Section whole{{{1, 1.0 * shape.width}, {1, 1.0 * shape.height}}};
  const auto found = std::ranges::find(cards, "datasec", CardKeyword);
  return found == cards.end() ? whole : ParseSection(*found).value_or(whole);
}

Fate StoreSection(std::string& card, const std::optional<Section>& section) {
  if (!section) return Fate::kDropped;
  card = WithSection(card, *section);
  return Fate::kTrue;
}

// For a card that gives the image's corner on a larger plate or sensor, in the image's pixels.
Fate MoveCorner(std::string& card, const LinearMap& map, const PageChange& change) {
  if (!change.crops()) return Fate::kStale;
  const std::optional<double> corner = CardNumber(card);
  if (!corner || change.scales()) return Fate::kDropped;
  card = FitsCard(card.substr(0, 8), std::format("{}", *corner + map.offset)) + CardComment(card);
  return Fate::kTrue;
}

// The Digitized Sky Survey's coordinates, which count the pixels of its scans. Readers prefer them
// to the WCS, and go wrong where a part is missing.
bool IsOfPlateSolution(std::string_view keyword) {
  return StartsWithAny(keyword, {"amdx", "amdy", "ppo", "pltra", "pltdec", "pltscale", "cnpix",
                                 "xpixelsz", "ypixelsz"});
}

Fate FollowMove(std::string& card, const Section& data, const PageChange& change) {
  const std::string keyword = CardKeyword(card);
  const auto& [across, down, depth] = change.coordinates;
  if (keyword == "datasec" || keyword == "trimsec" || keyword == "biassec") {
    const std::optional<Section> section = ParseSection(card);
    if (!section) return change.crops() ? Fate::kDropped : Fate::kStale;
    return StoreSection(card, MoveSection(*section, change));
  }
  // These count the detector's pixels, so a resize alone leaves them true.
  if (change.crops() && (keyword == "ccdsec" || keyword == "detsec" || keyword == "ampsec")) {
    const std::optional<Section> section = ParseSection(card);
    return StoreSection(card, section ? CropDetectorSection(*section, data, change) : section);
  }
  if (keyword == "cnpix1" || keyword == "xorgsubf") return MoveCorner(card, across, change);
  if (keyword == "cnpix2" || keyword == "yorgsubf") return MoveCorner(card, down, change);
  // A colour sensor's mosaic repeats every two pixels.
  if (StartsWithAny(keyword, {"bayerpat", "xbayroff", "ybayroff"})) {
    const bool in_step = std::fmod(across.offset, 2) == 0 && std::fmod(down.offset, 2) == 0;
    return in_step && !change.scales() ? Fate::kTrue : Fate::kDropped;
  }
  const bool pixel_size =
      StartsWithAny(keyword, {"ccdbin", "ccdsum", "pixscal", "pixsize", "secpix", "xbinning",
                              "xpixelsz", "xpixsz", "ybinning", "ypixelsz", "ypixsz"});
  return pixel_size && change.scales() ? Fate::kStale : Fate::kTrue;
}

// The names of the cards that a warning must list.
struct CardNames {
  std::vector<std::string> stale;
  std::vector<std::string> dropped;
};

void FollowCards(FitsCards& cards, const PageChange& change, CardNames& listed) {
  constexpr std::size_t kMostNamed = 20;
  const Section data = DataSection(cards, change.from);
  if (change.moves()) MoveWcs(cards, change.coordinates);
  const bool loses_plate = change.scales() && std::ranges::count(cards, "amdx1", CardKeyword) > 0;
  FitsCards kept;
  for (std::string& card : cards) {
    Fate fate = change.moves() ? FollowMove(card, data, change) : Fate::kTrue;
    if (change.changes_channels() && DescribesChannelAxes(card)) fate = Fate::kDropped;
    if (loses_plate && IsOfPlateSolution(CardKeyword(card))) fate = Fate::kDropped;
    auto& names = fate == Fate::kStale ? listed.stale : listed.dropped;
    if (fate != Fate::kTrue && names.size() < kMostNamed) names.push_back(CardName(card));
    if (fate != Fate::kDropped) kept.push_back(std::move(card));
  }
  cards = std::move(kept);
}

}  // namespace

bool OutlivesFiltering(std::string_view card) {
  static constexpr auto kDropped = std::to_array<std::string_view>(
      {"simple", "xtension", "bitpix", "extend", "pcount", "gcount", "groups", "bscale", "bzero",
       "blank", "nextend", "end", "datamin", "datamax", "datamean", "checksum", "datasum"});
  const std::string keyword = CardKeyword(card);
  return !keyword.starts_with("naxis") && std::ranges::count(kDropped, keyword) == 0;
}

const FormatInfo& FitsHeader::format() const { return formats::kFits; }

std::size_t FitsHeader::bytes() const {
  constexpr std::size_t kStringBytes = 128;  // A card, and the cost of allocating it.
  return kStringBytes * (cards.size() + (primary ? primary->size() : 0));
}

void FitsHeader::Remove(const Strip& /*strip*/) {}

// FITS has no orientation to be turned from.
void FitsHeader::FollowTurn(Warnings& /*warnings*/) {}

void FitsHeader::WarnOfLoss(const FormatInfo& written, Warnings& warnings) const {
  if (!cards.empty() || primary) warnings.push_back(NotWritten("FITS header", written));
}

void FitsHeader::Follow(const PageChange& change, Warnings& warnings) {
  if (!change.moves() && !change.changes_channels()) return;
  CardNames listed;
  FollowCards(cards, change, listed);
  if (primary) FollowCards(*primary, change, listed);
  if (!listed.dropped.empty()) {
    warnings.push_back("these FITS cards were dropped, as they do not fit the result: " +
                       Join(listed.dropped));
  }
  if (!listed.stale.empty()) {
    warnings.push_back("these FITS cards still describe the pixels of the old size: " +
                       Join(listed.stale));
  }
}

}  // namespace sluice::codecs
