#include "codecs/tiff/nodata.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <ranges>
#include <string>

#include "codecs/metadata/xml.h"
#include "common/base/text.h"

namespace sluice::codecs {
namespace {

// GDAL takes a decimal comma and Windows' spellings, and reads what is no number as zero.
double ReadAsGdal(std::string_view written) {
  std::string text = Lower(Trim(written));
  if (text.starts_with('+')) text.erase(0, 1);
  std::ranges::replace(text, ',', '.');
  const auto has = [&](const char* part) { return text.find(part) != std::string::npos; };
  if (has("nan") || has("#ind")) return NAN;
  if (has("#inf")) return text.starts_with('-') ? -INFINITY : INFINITY;
  double value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

// Empty where there is none.
pugi::xml_node FindNodataPixel(const Directory& page, pugi::xml_document& document) {
  const std::string xml = TextIn(page, TIFFTAG_GDAL_METADATA);
  if (xml.find("NODATA_VALUES") == std::string::npos || !ParseXml(xml, document)) return {};
  return document.document_element().find_child_by_attribute("Item", "name", "NODATA_VALUES");
}

}  // namespace

std::optional<double> StatedNodata(const Directory& page) {
  const std::string text = TextIn(page, TIFFTAG_GDAL_NODATA);
  return text.empty() ? std::nullopt : std::optional(ReadAsGdal(text));
}

std::optional<float> NodataIn(const Directory& page) {
  const std::optional<double> stated = StatedNodata(page);
  return stated ? std::optional(ToFloat(*stated)) : std::nullopt;
}

std::optional<double> NodataOf(const Directory& page, const TiffLayout& layout) {
  const std::optional<double> stated = StatedNodata(page);
  if (!stated) return std::nullopt;
  const StoredSample& sample = layout.sample;
  if (sample.kind == StoredSample::Kind::kFloat) {
    constexpr double kRoundsToInfinity = 0x1.ffffffp127;
    const bool overflows = sample.bytes <= 4 && std::abs(*stated) >= kRoundsToInfinity;
    return overflows ? *stated * INFINITY : *stated;
  }
  const double count = std::ldexp(1, 8 * sample.bytes);
  const double least = sample.kind == StoredSample::Kind::kSigned ? -count / 2 : 0;
  return *stated >= least && *stated <= least + count - 1 ? std::trunc(*stated) + 0.0 : *stated;
}

bool IsWideNodata(double sample, double nodata, StoredSample::Kind kind) {
  constexpr double kEpsilon = std::numeric_limits<float>::epsilon();
  return sample == nodata || (kind == StoredSample::Kind::kFloat &&
                              std::abs(sample - nodata) < kEpsilon * std::abs(sample + nodata) * 2);
}

std::vector<double> NodataPixelOf(const Directory& page, int channels) {
  pugi::xml_document document;
  std::vector<double> values;
  for (const std::string_view part : Split(FindNodataPixel(page, document).child_value(), ' ')) {
    if (!part.empty()) values.push_back(ReadAsGdal(part));
  }
  if (std::ssize(values) != channels) values.clear();
  return values;
}

void EraseNodataPixel(Directory& page) {
  pugi::xml_document document;
  const pugi::xml_node item = FindNodataPixel(page, document);
  if (item.parent().remove_child(item)) {
    page[TIFFTAG_GDAL_METADATA] = Tag::Text(PrintXml(document));
  }
}

}  // namespace sluice::codecs
