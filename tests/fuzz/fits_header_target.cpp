#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <numeric>
#include <string>
#include <vector>

#include "codecs/codecs.h"
#include "codecs/fits/header.h"
#include "codecs/support/file_view.h"
#include "common/base/arithmetic.h"
#include "common/base/text.h"
#include "tests/fuzz/targets.h"

namespace sluice::fuzz {
namespace {

constexpr Shape kFitsCube{12, 8, 3, SampleType::kU16};

// The lines are the cards. They come before those of the layout, and so can overrule them.
std::string FitsFileWith(std::string_view lines) {
  std::string file = std::format("{:80}", codecs::FitsCard("SIMPLE", "T"));
  const std::string layout =
      "\nBITPIX=16\nBZERO=32768\nNAXIS=3\nNAXIS1=12\nNAXIS2=8\nNAXIS3=3\nEND";
  const std::string all = std::string(lines) + layout;
  for (const std::string_view line : Split(all, '\n')) {
    file.append(line.substr(0, codecs::kFitsCardBytes));
    file.append(codecs::kFitsCardBytes - std::min(line.size(), codecs::kFitsCardBytes), ' ');
  }
  file.resize(RoundUp(file.size(), codecs::kFitsBlockBytes) + kFitsCube.bytes(), ' ');
  return file;
}

// By the bits of `choice`: a crop, a resize, grey, another type and other levels.
ImageChange ChangeOfFitsCube(unsigned choice) {
  ImageChange change{kFitsCube, kFitsCube};
  if ((choice & 1) != 0) {
    change.to = {6, 4, 3, SampleType::kU16};
    change.coordinates = {{1, 3}, {1, 2}};
  }
  if ((choice & 2) != 0) {
    change.to.width /= 2;
    change.to.height *= 3;
    change.coordinates = change.coordinates.After({{2}, {1.0 / 3}});
  }
  if ((choice & 4) != 0) change.to.channels = 1;
  if ((choice & 8) != 0) {
    change.to.type = SampleType::kU8;
    change.values = {LinearMap{1.0 / 257}, false, 1.0 / 257};
  }
  if ((choice & 16) != 0) change.values.levels = std::nullopt;
  return change;
}

// Decodes the metadata of a file that `info` describes.
codecs::Metadata MetadataOfFits(std::span<const std::byte> file, const codecs::FileInfo& info) {
  std::vector<std::byte> pixels(info.pages.front().shape.bytes());
  codecs::Page page{{pixels.data(), info.pages.front().shape}};
  codecs::Decode(file, info, {&page, 1});
  return page.metadata;
}

}  // namespace

bool FitsHeaderCards(std::string_view text) {
  const std::string input = FitsFileWith(text);
  const auto file = std::as_bytes(std::span(input));
  codecs::FileInfo info;
  if (!Accepts({Reason::kCorruptFile, Reason::kUnsupportedFile, Reason::kTooLarge},
               [&] { info = codecs::Probe(file); }) ||
      info.pages.front().shape != kFitsCube) {
    return false;
  }
  const codecs::Metadata before = MetadataOfFits(file, info);
  const ImageChange change = ChangeOfFitsCube(std::accumulate(text.begin(), text.end(), 0U));
  std::vector<std::byte> pixels(change.to.bytes());
  const codecs::Encoded encoded = codecs::Encode(
      std::array{codecs::ResultPage{{pixels.data(), change.to}, before, change}}, {Format::kFits});
  for (const std::string& warning : encoded.warnings)
    Require(Printable(warning) == warning, warning);

  const auto written = std::as_bytes(std::span(encoded.bytes));
  info = codecs::Probe(written);
  const Shape& shape = info.pages.front().shape;
  Require(written.size() % codecs::kFitsBlockBytes == 0);
  Require(shape.width == change.to.width && shape.samples() == change.to.samples());
  const codecs::Metadata after = MetadataOfFits(written, info);

  // No card goes without a word, and the reference pixel keeps its place in the scene.
  const codecs::FitsCards& cards = before.NativeAs<codecs::FitsHeader>().cards;
  const codecs::CardIndex old_header(cards);
  const codecs::CardIndex new_header(after.NativeAs<codecs::FitsHeader>().cards);
  for (const std::string& card : cards) {
    const std::string keyword = codecs::CardKeyword(card);
    Require(new_header.Has(keyword) || keyword == "inherit" || !encoded.warnings.empty(), card);
  }
  if (const auto was = codecs::CardNumber(old_header.Card("crpix1")); was && std::abs(*was) < 1e9) {
    const double is = new_header.Number("crpix1").value_or(NAN);
    Require(std::abs(change.coordinates.x(is - 0.5) - (*was - 0.5)) < 1e-5);
  }
  return true;
}

}  // namespace sluice::fuzz
