#include "codecs/png/chunks.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "codecs/metadata/photo_change.h"
#include "codecs/metadata/xmp.h"
#include "codecs/support/file_view.h"
#include "common/base/text.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {
namespace {

template <class Predicate>
std::string PngChunksWhere(std::string_view chunks, const Predicate& keeps) {
  std::string kept;
  for (auto chunk = TakePngChunk(chunks); !chunk.bytes.empty(); chunk = TakePngChunk(chunks)) {
    if (keeps(chunk)) kept += chunk.bytes;
  }
  return kept;
}

// ImageMagick copies a file's EXIF and profile into texts, and a desktop's thumbnails describe
// their originals in others. Each row has the starts of keys, with spaces between them.
constexpr std::pair<std::string_view, Effects> kStalePngTexts[] = {
    {"exif:Pixel exif:ExifImage exif:ImageWidth exif:ImageLength exif:FocalPlane exif:SubjectArea "
     "exif:SubjectLocation exif:FocalLengthIn35mm exif:thumbnail:RelatedImage",
     effect::kMove},
    {"exif:BitsPerSample exif:SamplesPerPixel exif:Photometric exif:Components exif:YCbCr",
     effect::kChannels | effect::kType},
    {"exif:Orientation", effect::kUpright},
    {"exif:XResolution exif:YResolution", effect::kTurn},
    {"icc: exif:ColorSpace exif:Interoperability exif:Gamma exif:WhitePoint exif:PrimaryChrom",
     effect::kColours},
    {"exif:thumbnail: exif:MakerNote exif:Compress exif:JPEGInterchange png: jpeg: signature",
     effect::kPicture}};

bool IsStalePngText(std::string_view key, Effects effects) {
  return std::ranges::any_of(kStalePngTexts, [&](const auto& row) {
    return (row.second & effects) != 0 && key.size() > 4 &&
           std::ranges::any_of(Split(row.first, ' '),
                               [&](std::string_view start) { return key.starts_with(start); });
  });
}

// Two signed numbers and their unit, which is 0 for pixels.
bool FollowPngOffset(std::string& data, const PageChange& change) {
  if (data.size() != 9 || data[8] != 0 || change.scales() || change.turns()) return false;
  std::string moved;
  for (const LinearMap& map : {change.coordinates.x, change.coordinates.y}) {
    const auto offset =
        static_cast<std::int32_t>(AsNumber(data.substr(moved.size(), 4), std::endian::big));
    if (std::abs(offset + map.offset) >= 0x1p31) return false;
    moved += PngNumber(std::lround(offset + map.offset));
  }
  data.replace(0, moved.size(), moved);
  return true;
}

// A unit, and then a pixel's width and height as text.
bool FollowPngScale(std::string& data, const PageChange& change) {
  if (data.empty()) return false;
  const auto sides = Split(std::string_view(data).substr(1), '\0');
  double width = ParseNumber(sides.front()).value_or(0) * change.coordinates.x.scale;
  double height = ParseNumber(sides.back()).value_or(0) * change.coordinates.y.scale;
  if (sides.size() != 2 || width <= 0 || height <= 0 || !std::isfinite(width + height))
    return false;
  if (change.exchanges_sides()) std::swap(width, height);
  data = std::format("{}{}{}{}", data[0], width, '\0', height);
  return true;
}

struct PngMeasure {
  const char* chunk;
  const char* name;
  Effects stale_after;
  bool (*follow)(std::string& data, const PageChange& change) = nullptr;
};

// A calibration counts in fractions of the samples' range, so it survives a change of type.
constexpr PngMeasure kPngMeasures[] = {
    {"oFFs", "PNG's position on the page", effect::kMove, FollowPngOffset},
    {"sCAL", "PNG's physical scale", effect::kResize | effect::kTurn, FollowPngScale},
    {"pCAL", "PNG's calibration of values", effect::kLevels | effect::kColours}};

}  // namespace

std::size_t PngChunks::bytes() const {
  std::size_t sum = text.size() + colour.size();
  for (const auto& [name, data] : measures) sum += data.size();
  return sum;
}

void PngChunks::Remove(const Strip& strip) {
  if (strip.exif) text.clear();
  if (strip.gps) {
    // ImageMagick copies fields into texts, and whole blocks into raw profiles.
    text = PngChunksWhere(text, [](const PngChunkView& chunk) {
      const std::string key = Lower(PngTextKey(chunk));
      return !key.starts_with("raw profile type") && !key.starts_with("exif:makernote") &&
             !NamesPlace(key);
    });
  }
  if (!strip.icc) return;
  text = PngChunksWhere(text, [](const auto& it) { return !PngTextKey(it).starts_with("icc:"); });
  colour.clear();
  stated.reset();
  unlike_srgb = false;
}

void PngChunks::Follow(const PageChange& change, Warnings& warnings) {
  const Effects effects = EffectsOf(change);
  text = PngChunksWhere(text, [&](const PngChunkView& chunk) {
    const std::string_view key = PngTextKey(chunk);
    // These hold a thumbnail, paths and guides.
    if (key == "Raw profile type 8bim" && (effects & effect::kPicture) != 0) {
      WarnOnce(warnings, std::format("the PNG's Photoshop resources were dropped: {}",
                                     CauseOf(effects & effect::kPicture)));
      return false;
    }
    if (!IsStalePngText(key, effects)) return true;
    WarnOnce(warnings,
             "some of the PNG's text was dropped: it describes how the original was stored");
    return false;
  });

  for (const PngMeasure& measure : kPngMeasures) {
    const auto found = measures.find(measure.chunk);
    if (found == measures.end() || (effects & measure.stale_after) == 0) continue;
    if (measure.follow != nullptr && measure.follow(found->second, change)) continue;
    measures.erase(found);
    warnings.push_back(std::format("the {} was dropped: {}", measure.name,
                                   CauseOf(effects & measure.stale_after)));
  }

  // A gamma and sRGB's curve apply to grey too. The other colour chunks name red, green and blue.
  if (!change.changes_colours() || change.layout.colours > change.source_layout.colours) return;
  std::string kept = PngChunksWhere(
      colour, [](const auto& it) { return it.name() == "gAMA" || it.name() == "sRGB"; });
  if (unlike_srgb && kept != colour) {
    warnings.push_back("the PNG's colour space was dropped: " + ColoursCause(change));
  }
  colour = std::move(kept);
}

void PngChunks::WarnOfLoss(const FormatInfo& written, Warnings& warnings) const {
  if (!text.empty()) warnings.push_back(NotWritten("PNG's text", written));
  if (unlike_srgb) warnings.push_back(NotWritten("PNG's gamma or colour space", written));
  for (const PngMeasure& measure : kPngMeasures) {
    if (measures.contains(measure.chunk)) warnings.push_back(NotWritten(measure.name, written));
  }
}

std::string PngChunks::Joined(bool has_profile) const {
  // A file may not both name sRGB and have a profile.
  std::string chunks =
      PngChunksWhere(colour, [&](const auto& it) { return !has_profile || it.name() != "sRGB"; });
  for (const auto& [name, data] : measures) chunks += MakePngChunk(name, data);
  return chunks + text;
}

}  // namespace sluice::codecs
