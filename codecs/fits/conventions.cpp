#include "codecs/fits/conventions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <map>
#include <utility>

#include "common/base/text.h"

namespace sluice::codecs {
namespace card_rules {
namespace {

using Rule = CardLoss (*)(std::string& card, const CardContext& context);

enum Direction { kAcross, kDown, kBoth };

bool IsWhole(double number) { return std::abs(number - std::round(number)) < 1e-6; }

// A card follows the axis of the input that it is named for. It is renamed afterwards, if need be.
LinearMap MapAlong(Direction direction, const CardContext& context) {
  return context.change.MapAlong(direction == kDown ? 1 : 0);
}

// The input's pixels in one of the result's. One number serves both directions only if they agree.
double StepAlong(Direction direction, const CardContext& context) {
  const double step = std::abs(MapAlong(direction, context).scale);
  const bool square = std::abs(step / context.change.coordinates.y.scale - 1) < 1e-9;
  return direction != kBoth || square ? step : NAN;
}

bool ScalesOrTurns(const CardContext& context) {
  return context.change.scales() || context.change.turns();
}

// The card is lost where `move` does not give a number of the kind that it must hold.
CardLoss Renumber(std::string& card, const LinearMap& move, bool must_be_whole = false) {
  if (move == LinearMap{}) return CardLoss::kNone;
  const double number = move(CardNumber(card).value_or(NAN));
  if (!std::isfinite(number) || (must_be_whole && !IsWhole(number))) return CardLoss::kUnfit;
  return LostIf(
      !SetCardValue(card, must_be_whole ? std::format("{:.0f}", number) : FitsReal(number)));
}

template <Direction kDirection>
CardLoss PixelSize(std::string& card, const CardContext& context) {
  return Renumber(card, {StepAlong(kDirection, context)});
}

CardLoss PixelArea(std::string& card, const CardContext& context) {
  return Renumber(card, {StepAlong(kAcross, context) * StepAlong(kDown, context)});
}

CardLoss LengthInPixels(std::string& card, const CardContext& context) {
  return Renumber(card, {1 / StepAlong(kBoth, context)});
}

template <Direction kDirection>
CardLoss Binning(std::string& card, const CardContext& context) {
  return Renumber(card, {StepAlong(kDirection, context)}, /*must_be_whole=*/true);
}

// As in CCDSUM = '2 2'.
CardLoss BinningPair(std::string& card, const CardContext& context) {
  if (!context.change.scales() && !context.change.exchanges_sides()) return CardLoss::kNone;
  const std::string_view text = CardText(card);
  const std::size_t space = std::min(text.find(' '), text.size());
  double across = ParseNumber(text.substr(0, space)).value_or(NAN) * StepAlong(kAcross, context);
  double down = ParseNumber(text.substr(space)).value_or(NAN) * StepAlong(kDown, context);
  if (context.change.exchanges_sides()) std::swap(across, down);
  return LostIf(!IsWhole(across) || !IsWhole(down) ||
                !SetCardValue(card, std::format("'{:.0f} {:.0f}'", across, down)));
}

template <Direction kDirection>
CardLoss Side(std::string& card, const CardContext& context) {
  const auto side = kDirection == kDown ? &Shape::height : &Shape::width;
  if (!context.change.moves()) return CardLoss::kNone;
  if (CardNumber(card) != context.change.from.*side) return CardLoss::kUnfit;
  return Renumber(card, {0, 1.0 * (context.change.unturned().*side)}, /*must_be_whole=*/true);
}

// The image's corner on a larger sensor, in the image's pixels.
template <Direction kDirection>
CardLoss Corner(std::string& card, const CardContext& context) {
  const LinearMap map = MapAlong(kDirection, context);
  if (context.change.turns() || (map.offset < 0 && CardNumber(card) < -map.offset))
    return CardLoss::kUnfit;
  return Renumber(card, {1 / map.scale, map.offset / map.scale}, /*must_be_whole=*/true);
}

// A place in the image, where the centre of the first pixel is at 1.
template <Direction kDirection>
CardLoss Place(std::string& card, const CardContext& context) {
  return Renumber(card, MoveOfFitsPixel(MapAlong(kDirection, context)));
}

// The same, where instruments differ on whether that centre is at 0 or 1.
template <Direction kDirection>
CardLoss PlaceOfUnknownOrigin(std::string& card, const CardContext& context) {
  return ScalesOrTurns(context) ? CardLoss::kUnfit : Place<kDirection>(card, context);
}

// The Digitized Sky Survey's coordinates count the pixels of its scans. Readers prefer them to the
// WCS, and go wrong where a part is missing.
CardLoss PlateTerm(std::string& /*card*/, const CardContext& context) {
  return LostIf(context.has_plate_solution && ScalesOrTurns(context));
}

template <Direction kDirection>
CardLoss PlatePixelSize(std::string& card, const CardContext& context) {
  return context.has_plate_solution ? PlateTerm(card, context)
                                    : PixelSize<kDirection>(card, context);
}

template <Direction kDirection>
CardLoss PlateCorner(std::string& card, const CardContext& context) {
  if (ScalesOrTurns(context)) return CardLoss::kUnfit;
  return Renumber(card, {1, MapAlong(kDirection, context).offset},
                  IsWhole(CardNumber(card).value_or(0)));
}

CardLoss StoreSection(std::string& card, const std::optional<Section>& section) {
  return LostIf(!section || !SetCardValue(card, SectionValue(*section)));
}

CardLoss ImageSection(std::string& card, const CardContext& context) {
  if (!context.change.moves()) return CardLoss::kNone;
  const std::optional<Section> section = ParseSection(card);
  return StoreSection(card, section ? MoveSection(*section, context.change) : section);
}

// It counts the detector's pixels, so a resize alone leaves it true.
CardLoss DetectorSection(std::string& card, const CardContext& context) {
  if (context.change.turns() || (context.change.pads() && !context.states_data))
    return CardLoss::kUnfit;
  if (!context.change.crops()) return CardLoss::kNone;
  const std::optional<Section> section = ParseSection(card);
  return StoreSection(
      card, section ? CropDetectorSection(*section, context.data, context.change) : section);
}

// A colour sensor's mosaic repeats every two pixels. Some programs count it from the last row.
CardLoss Mosaic(std::string& /*card*/, const CardContext& context) {
  const PageChange& change = context.change;
  const bool shifted =
      !IsWhole(change.coordinates.x.offset / 2) || !IsWhole(change.coordinates.y.offset / 2) ||
      (context.rows_from_bottom && (change.from.height - change.to.height) % 2 != 0);
  // With the type and the levels as they were, only neighbours can have changed a sample.
  const bool mixed =
      !change.values.copied && change.values.keeps_levels() && change.from.type == change.to.type;
  return LostIf(shifted || mixed || ScalesOrTurns(context) || change.changes_channels());
}

template <Effects kStaleAfter>
CardLoss Until(std::string& /*card*/, const CardContext& context) {
  return LostIf((context.effects & kStaleAfter) != 0);
}

// The number of the axis along which a spectrum runs.
CardLoss AxisNumber(std::string& card, const CardContext& context) {
  const bool exchanged = context.change.exchanges_sides() && CardNumber(card) < 3;
  return exchanged ? Renumber(card, {-1, 3}, /*must_be_whole=*/true) : CardLoss::kNone;
}

CardLoss Always(std::string& /*card*/, const CardContext& /*context*/) { return CardLoss::kNone; }

CardLoss Statistic(std::string& /*card*/, const CardContext& context) {
  const PageChange& change = context.change;
  return LostIf(!change.values.copied || change.reframes() || change.scales() ||
                    change.changes_channels() || change.moves_slices(),
                CardLoss::kValues);
}

CardLoss Level(std::string& /*card*/, const CardContext& context) {
  return LostIf(!context.change.values.keeps_levels(), CardLoss::kValues);
}

// Whether a pixel holds the sum of those that it covers, so that a star's sum is what it was.
bool KeepsSums(const PageChange& change) {
  ValueChange mean = change.values;
  mean.range_gain *= change.coordinates.x.scale * change.coordinates.y.scale;
  return mean.keeps_levels();
}

bool MixesPlanes(const PageChange& change) {
  return change.mixes_channels() || change.coordinates.z.scale != 1;
}

// It turns one pixel's value into a brightness.
CardLoss Brightness(std::string& /*card*/, const CardContext& context) {
  const PageChange& change = context.change;
  if (!change.values.keeps_levels() || MixesPlanes(change)) return CardLoss::kValues;
  return LostIf(change.scales(), CardLoss::kFlux);
}

// It turns a sum over pixels into electrons, a flux or a magnitude.
CardLoss Flux(std::string& card, const CardContext& context) {
  const bool holds = KeepsSums(context.change) && !MixesPlanes(context.change);
  return holds ? CardLoss::kNone : Brightness(card, context);
}

// Whether a unit is known to mean the same for a pixel of any size, as a surface brightness, a
// temperature or a speed does.
bool IgnoresPixelSize(std::string_view unit) {
  static constexpr auto kWhole = std::to_array<std::string_view>(
      {"",    "%",      "k",        "mk",     "uk",     "kelvin", "k_cmb",   "k_rj", "k km/s",
       "m/s", "km/s",   "m s-1",    "km s-1", "k.km/s", "g",      "gauss",   "t",    "mx/cm^2",
       "rad", "radian", "radians",  "deg",    "degree", "m",      "degrees", "km",   "k km s-1",
       "s",   "r",      "rayleigh", "msb",    "i/f",    "cm-2"});
  static constexpr auto kSolidAngles = std::to_array<std::string_view>(
      {"sr", "ster", "steradian", "beam", "arcsec", "arcmin", "deg"});
  std::string lower = Lower(unit);
  if (std::ranges::count(kWhole, lower) > 0) return true;
  std::ranges::replace_if(lower, [](char letter) { return letter < 'a' || letter > 'z'; }, ' ');
  const std::vector<std::string_view> words = Split(lower, ' ');
  return lower.find("pix") == std::string::npos &&
         std::ranges::find_first_of(words, kSolidAngles) != words.end();
}

CardLoss Unit(std::string& card, const CardContext& context) {
  if (KeepsSums(context.change) && !IgnoresPixelSize(CardText(card))) return CardLoss::kNone;
  if (!context.change.values.keeps_levels()) return CardLoss::kValues;
  return LostIf(context.change.scales() && !IgnoresPixelSize(CardText(card)), CardLoss::kFlux);
}

CardLoss Pointer(std::string& card, const CardContext& context) {
  const std::string_view target = CardText(card);
  return LostIf(!target.empty() && target != context.extension_name, CardLoss::kPointer);
}

// For a card that no row names. Nothing says whether its section, or the pixels that its comment
// speaks of, are the image's or the detector's.
CardLoss Unknown(std::string& card, const CardContext& context) {
  if (!context.change.moves()) return CardLoss::kNone;
  const std::string comment = Lower(CardComment(card));
  const auto mentions = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words,
                               [&](auto word) { return comment.find(word) != std::string::npos; });
  };
  const bool in_pixels =
      CardNumber(card) && mentions({"[pix", "(pix", "[px", "/pix", "in pixel", "per pixel"});
  const bool place = mentions({"center", "centre", "position", "location", "coord"});
  return LostIf(ParseSection(card) || (in_pixels && (place || context.change.scales())));
}

// It counts the planes of a cube, or gives their range or their step.
CardLoss OfSlices(std::string& card, const CardContext& context) {
  return context.change.moves_slices() ? CardLoss::kUnfit : Unknown(card, context);
}

struct Row {
  Rule rule;
  // `#` stands for a number, and `@` for any last character. A HIERARCH keyword has dots for its
  // spaces, and no digits.
  std::string_view keywords;
  // The next row has the same keywords for the other direction, in the same order.
  bool has_twin = false;
};

constexpr auto kRows = std::to_array<Row>({
    {PixelSize<kAcross>, "xpixsz pixsize1 pixscal1 secpix1 xpixsize xpixscal pixscalx", true},
    {PixelSize<kDown>, "ypixsz pixsize2 pixscal2 secpix2 ypixsize ypixscal pixscaly"},
    {PixelSize<kBoth>, "pixscale pixscal pixsize secpix platesc eso.ins.pixscale"},
    {PixelArea, "pixar_sr pixar_a2"},
    {LengthInPixels, "r_sun"},
    {Binning<kAcross>,
     "xbinning ccdbin1 ccdxbin binaxis1 xbin binx nbin1 eso.det.win.binx "
     "eso.det.binx",
     true},
    {Binning<kDown>,
     "ybinning ccdbin2 ccdybin binaxis2 ybin biny nbin2 eso.det.win.biny "
     "eso.det.biny"},
    {Binning<kBoth>, "binning ccdbin"},
    {BinningPair, "ccdsum"},
    {Side<kAcross>, "imagew", true},
    {Side<kDown>, "imageh"},
    {Corner<kAcross>, "xorgsubf"},
    {Corner<kDown>, "yorgsubf"},
    {Place<kAcross>, "euxcen xref_sci", true},
    {Place<kDown>, "euycen yref_sci"},
    {PlaceOfUnknownOrigin<kAcross>, "x0 center_x fndlmbxc"},
    {PlaceOfUnknownOrigin<kDown>, "y0 center_y fndlmbyc"},
    {PlateTerm, "amdx# amdy# amdrex# amdrey# ppo# pltra@ pltdec@ pltdecsn pltscale"},
    {PlatePixelSize<kAcross>, "xpixelsz", true},
    {PlatePixelSize<kDown>, "ypixelsz"},
    {PlateCorner<kAcross>, "cnpix1"},
    {PlateCorner<kDown>, "cnpix2"},
    {ImageSection, "datasec datasec@ trimsec trimsec@ biassec biassec@"},
    {DetectorSection, "ccdsec detsec ampsec"},
    {Always, "ccdsize detsize ampsize origsec"},
    {AxisNumber, "dispaxis"},
    {Until<effect::kTurn>, "orientat posangle pa_aper solar_p p_angle flipped vparity v3i_yang"},
    {Mosaic, "bayerpat xbayroff ybayroff bayoffx bayoffy colortyp"},
    // Sizes whose unit differs between instruments, and what only holds for the detector's pixels.
    {Until<effect::kResize>,
     "scale imscale im_scale solar_r radius fndlmbmi fndlmbma nbin ipsum summed idcscale rdnoise "
     "rdnoise@ readnois readnse readnse@ eso.det.out.ron"},
    {Until<effect::kResize | effect::kTurn>,
     "xscale yscale sumrow sumcol lebxsum lebysum ocx# ocy#"},
    // The field of view, and the window on the detector.
    {Until<effect::kReframe>,
     "xcen ycen s_region footprnt ra_cent dec_cent racent deccent ramin ramax decmin decmax racmin "
     "racmax deccmin deccmax"},
    {Until<effect::kReframe | effect::kTurn>,
     "fovx fovy rac# decc# corn#ra corn#dec centera# sizaxis# substrt# subsize# pxbeg# pxend# "
     "p#col "
     "p#row r#col r#row eso.det.win.strx eso.det.win.stry eso.det.win.startx eso.det.win.starty"},
    {Until<effect::kMove>,
     "x0_mp y0_mp x0_lf y0_lf rsun_lf imscl_mp w0 wpc dstart# dstop# eso.det.win.nx eso.det.win.ny "
     "eso.det.out.nx eso.det.out.ny eso.det.out.prscx eso.det.out.prscy eso.det.out.ovscx "
     "eso.det.out.ovscy"},
    {Until<effect::kChannels>, "plane# cspace colorspc"},
    {OfSlices,
     "nchan nchans nframes nplanes nslices chanwid wavemin wavemax wavelmin wavelmax freqmin "
     "freqmax zpixsz pixsize3"},
    {Until<effect::kType>, "datatype iraftype iraf-bpx iraf-b/p"},
    {Statistic,
     "datamedn datarms dataskew datakurt datamad datanrms dataavg datasig datacent datap# datavals "
     "totvals missvals percentd ndatapix nblank nsatpix goodmin goodmax goodmean ngoodpix gpixels "
     "snrmin snrmax snrmean mean median stddev medshado histwide skewness meanc# iraf-min iraf-max "
     "skysig skysigma skynoise skyrms bkgrms fwhm hfd hfr"},
    {Level,
     "saturate saturat@ satlevel satlev maxlin pedestal blklevel cblack cwhite skylevel skyval "
     "backgrnd mdrizsky biaslev@ biaseven biasodd meanblev btype"},
    {Flux,
     "gain gain@ egain atodgain atodgn@ magzero magzpt magzp zeropt zeropnt zp zpt zpab photzp "
     "fluxmag0 flxscale photflam photfnu phtflam# nmgy "
     "eso.det.out.gain eso.det.out.conad"},
    {Brightness, "photmjsr photuja2 fluxconv"},
    {Unit, "bunit pixlunit"},
    {Pointer,
     "scidata errdata qualdata var_keys pixlists errext varext maskext dqext psfext nsciext n_ext "
     "numext grpid# grplc#"},
});

// As a row would spell it.
std::string ListedKeyword(std::string_view card) {
  std::string keyword = CardKeyword(card);
  if (keyword.starts_with("eso ")) {
    std::erase_if(keyword, [](char letter) { return letter >= '0' && letter <= '9'; });
    std::ranges::replace(keyword, ' ', '.');
  }
  return keyword;
}

Rule RuleOf(std::string_view card) {
  static const auto rules = [] {
    std::map<std::string_view, Rule> by_keyword;
    for (const auto& [rule, keywords, has_twin] : kRows) {
      for (const std::string_view keyword : Split(keywords, ' ')) by_keyword[keyword] = rule;
    }
    return by_keyword;
  }();
  const std::string keyword = ListedKeyword(card);
  if (keyword.empty()) return Always;
  for (const std::string& form :
       {keyword, KeywordParts(card).pattern, keyword.substr(0, keyword.size() - 1) + '@'}) {
    if (const auto found = rules.find(form); found != rules.end()) return found->second;
  }
  return Unknown;
}

}  // namespace
}  // namespace card_rules

CardContext::CardContext(const FitsCards& cards, const PageChange& followed)
    : change(followed), effects(EffectsOf(followed)) {
  if (change.moves_slices()) effects |= effect::kChannels;  // Both are a cube's planes.
  const CardIndex header(cards);
  const Section whole{{{1, 1.0 * change.from.width}, {1, 1.0 * change.from.height}}};
  data = ParseSection(header.Card("datasec")).value_or(whole);
  states_data = header.Has("datasec");
  has_plate_solution = header.Has("amdx1");
  rows_from_bottom = header.Text("roworder") == "BOTTOM-UP";
  extension_name = header.Text("extname");
}

CardLoss FollowConvention(std::string& card, const CardContext& context) {
  // A section with a range of planes, as in [1:20,1:30,1:8].
  if (const std::string_view text = CardText(card);
      context.change.moves_slices() && text.starts_with('[') && std::ranges::count(text, ':') > 2) {
    return CardLoss::kUnfit;
  }
  return card_rules::RuleOf(card)(card, context);
}

std::string ExchangedConventionName(std::string_view card) {
  static const auto twins = [] {
    std::map<std::string_view, std::string_view> by_keyword;
    for (std::size_t row = 0; row < card_rules::kRows.size(); ++row) {
      if (!card_rules::kRows.at(row).has_twin) continue;
      const auto across = Split(card_rules::kRows.at(row).keywords, ' ');
      const auto down = Split(card_rules::kRows.at(row + 1).keywords, ' ');
      for (std::size_t i = 0; i < across.size(); ++i) {
        by_keyword.insert({{across[i], down.at(i)}, {down.at(i), across[i]}});
      }
    }
    return by_keyword;
  }();
  const auto found = twins.find(card_rules::ListedKeyword(card));
  if (found == twins.end()) return {};
  if (!found->second.starts_with("eso.")) return std::string(found->second);
  // These differ in their last letters, and must keep their digits.
  std::string keyword = CardKeyword(card);
  keyword.back() = found->second.back();
  return keyword;
}

bool CalibratesValues(std::string_view card) {
  using card_rules::Brightness, card_rules::Flux, card_rules::Level, card_rules::Unit;
  const auto rule = card_rules::RuleOf(card);
  return rule == Level || rule == Flux || rule == Brightness || rule == Unit;
}

}  // namespace sluice::codecs
