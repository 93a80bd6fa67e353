#include "codecs/jpeg/gpu/jfif.h"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace sluice::codecs::jpeg {
namespace {

using Octets = std::vector<std::uint8_t>;

enum Marker : std::uint8_t {
  kBaselineFrame = 0xC0,
  kProgressiveFrame = 0xC2,
  kHuffmanTable = 0xC4,
  kStartOfImage = 0xD8,
  kEndOfImage = 0xD9,
  kStartOfScan = 0xDA,
  kQuantisationTable = 0xDB,
  kJfif = 0xE0
};

template <class... Numbers>
void AppendOctets(Octets& to, Numbers... numbers) {
  (to.push_back(static_cast<std::uint8_t>(numbers)), ...);
}

void AppendSegment(Octets& file, Marker marker, const Octets& content) {
  AppendOctets(file, 0xFF, marker, (content.size() + 2) >> 8, content.size() + 2);
  file.insert(file.end(), content.begin(), content.end());
}

std::size_t CountSymbols(const HuffmanCode& code) {
  return std::accumulate(code.counts.begin(), code.counts.end(), std::size_t{0});
}

void AppendScanHeader(Octets& file, const McuLayout& layout, const CodedScan& scan) {
  const Band& band = scan.band;
  for (unsigned table = 0; table < (layout.components == 1 ? 2 : scan.codes.size()); ++table) {
    const HuffmanCode& code = scan.codes.at(table);
    if (CountSymbols(code) == 0) continue;
    Octets content;
    AppendOctets(content, table % 2 * 16 + table / 2);
    content.insert(content.end(), code.counts.begin(), code.counts.end());
    content.insert(content.end(), code.symbols.data(), code.symbols.data() + CountSymbols(code));
    AppendSegment(file, kHuffmanTable, content);
  }
  const unsigned count = band.interleaved() ? layout.components : 1;
  const unsigned chroma_tables = (band.interleaved() ? 0x10 : 0) + (band.last > 0 ? 1 : 0);
  Octets content;
  AppendOctets(content, count);
  for (unsigned component = band.component; component < band.component + count; ++component) {
    AppendOctets(content, component + 1, component > 0 ? chroma_tables : 0);
  }
  AppendOctets(content, band.first, band.last, 0);
  AppendSegment(file, kStartOfScan, content);
}

// With a zero after each byte that would begin a marker.
void AppendStuffed(Octets& file, std::span<const std::uint8_t> rest) {
  while (!rest.empty()) {
    const auto* found =
        static_cast<const std::uint8_t*>(std::memchr(rest.data(), 0xFF, rest.size()));
    const std::size_t count = found != nullptr ? found + 1 - rest.data() : rest.size();
    file.insert(file.end(), rest.data(), rest.data() + count);
    if (found != nullptr) file.push_back(0);
    rest = rest.subspan(count);
  }
}

}  // namespace

std::vector<Band> BandsOf(const McuLayout& layout, bool progressive) {
  constexpr unsigned kLast = kBlockLength - 1;
  constexpr unsigned kCoarse = 5;
  if (!progressive) return {{0, 0, kLast}};
  std::vector<Band> bands{{0, 0, 0}, {0, 1, kCoarse}};
  for (unsigned component = 1; component < layout.components; ++component) {
    bands.push_back({component, 1, kLast});
  }
  bands.push_back({0, kCoarse + 1, kLast});
  return bands;
}

ScanCodes CodesForCounts(std::span<const std::uint32_t> counts) {
  ScanCodes codes{};
  for (HuffmanCode& code : codes) {
    // One more symbol, which is the rarest, takes the code of all ones.
    std::array<std::uint32_t, 257> own{};
    std::ranges::copy(counts.first(256), own.begin());
    counts = counts.subspan(256);
    if (std::ranges::max(own) == 0) continue;
    own.back() = 1;
    std::array<std::uint8_t, 257> lengths{};
    HuffmanBuilder().FindLengths(Team<32>(0), own.data(), own.size(), kLongestHuffmanCode,
                                 lengths.data());
    for (unsigned length = 1, next = 0; length <= kLongestHuffmanCode; ++length) {
      for (unsigned symbol = 0; symbol < 256; ++symbol) {
        if (lengths.at(symbol) != length) continue;
        ++code.counts.at(length - 1);
        code.symbols.at(next++) = symbol;
      }
    }
  }
  return codes;
}

std::vector<std::uint32_t> EncodingTable(const ScanCodes& codes) {
  std::vector<std::uint32_t> table(EncodeScanJob::kSymbols);
  for (std::size_t i = 0; i < codes.size(); ++i) {
    for (unsigned length = 1, next = 0, code = 0; length <= kLongestHuffmanCode;
         ++length, code *= 2) {
      for (unsigned left = codes[i].counts.at(length - 1); left > 0; --left) {
        table[256 * i + codes[i].symbols.at(next++)] = 256 * code++ + length;
      }
    }
  }
  return table;
}

std::vector<std::uint8_t> JfifFile(const McuLayout& layout, const JpegTables& tables,
                                   std::span<CodedScan> scans) {
  std::size_t bytes = 0;
  for (const CodedScan& scan : scans) bytes += scan.bytes.size() + scan.bytes.size() / 32 + 1024;
  Octets file;
  file.reserve(bytes);
  AppendOctets(file, 0xFF, kStartOfImage);
  // Version 1.1, square pixels and no thumbnail.
  AppendSegment(file, kJfif, {'J', 'F', 'I', 'F', 0, 1, 1, 0, 0, 1, 0, 1, 0, 0});
  for (unsigned table = 0; table < std::min(layout.components, 2U); ++table) {
    Octets content;
    AppendOctets(content, table);
    ForEachCoefficient([&](unsigned /*zigzag*/, unsigned natural) {
      content.push_back(tables.steps.at(table).at(natural));
    });
    AppendSegment(file, kQuantisationTable, content);
  }
  Octets frame;
  AppendOctets(frame, 8, layout.height >> 8, layout.height, layout.width >> 8, layout.width,
               layout.components, 1, 16 * layout.luma_across + layout.luma_down, 0);
  if (layout.components == 3) AppendOctets(frame, 2, 0x11, 1, 3, 0x11, 1);
  AppendSegment(file, scans.size() > 1 ? kProgressiveFrame : kBaselineFrame, frame);
  for (CodedScan& scan : scans) {
    AppendScanHeader(file, layout, scan);
    scan.bytes.back() |= (1U << (0 - scan.bits) % 8) - 1;
    AppendStuffed(file, scan.bytes);
  }
  AppendOctets(file, 0xFF, kEndOfImage);
  return file;
}

}  // namespace sluice::codecs::jpeg
