#include "codecs/metadata/tags.h"

#include <tiff.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "codecs/support/file_view.h"

namespace sluice::codecs {
namespace {

// Zero for an unknown type.
std::size_t TypeBytes(std::size_t type) {
  constexpr std::array kBytes{0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8};
  return type < kBytes.size() ? kBytes.at(type) : 0;
}

std::string Packed(std::uint64_t number, std::size_t bytes) {
  return NumberBytes(number, bytes, std::endian::little);
}

void ToLittleEndian(Tag& tag) {
  const bool fraction = tag.type == TIFF_RATIONAL || tag.type == TIFF_SRATIONAL;
  const std::size_t unit = fraction ? 4 : TypeBytes(tag.type);
  for (std::size_t at = 0; at < tag.bytes.size(); at += unit) {
    std::ranges::reverse(tag.bytes.data() + at, tag.bytes.data() + at + unit);
  }
}

constexpr std::size_t CountBytes(std::size_t word) { return word == 8 ? 8 : 2; }
constexpr std::size_t EntryBytes(std::size_t word) { return 4 + 2 * word; }

}  // namespace

Tag Tag::Text(std::string_view text) { return {TIFF_ASCII, std::string(text) + '\0'}; }

Tag Tag::Integers(std::uint16_t type, const std::vector<std::uint64_t>& values) {
  Tag tag{type};
  for (const std::uint64_t value : values) tag.bytes += Packed(value, TypeBytes(type));
  return tag;
}

Tag Tag::Doubles(const std::vector<double>& values) {
  Tag tag{TIFF_DOUBLE};
  for (const double value : values) tag.bytes += Packed(std::bit_cast<std::uint64_t>(value), 8);
  return tag;
}

Tag Tag::Fraction(double value) {
  constexpr double kMost = std::numeric_limits<std::uint32_t>::max();
  value = value > 0 ? std::min(value, kMost) : 0;
  std::uint64_t below = 1;
  const auto above = [&] { return value * static_cast<double>(below); };
  while (above() != std::round(above()) && above() * 10 < kMost && below < 1'000'000'000)
    below *= 10;
  return {TIFF_RATIONAL, Packed(std::llround(above()), 4) + Packed(below, 4)};
}

std::size_t Tag::count() const { return bytes.size() / std::max<std::size_t>(1, TypeBytes(type)); }

double Tag::Number(std::size_t index) const {
  if (index >= count()) return NAN;
  const auto bits = AsNumber<std::uint64_t>(
      std::string_view(bytes).substr(index * TypeBytes(type), TypeBytes(type)),
      std::endian::little);
  switch (type) {
    case TIFF_BYTE:
    case TIFF_SHORT:
    case TIFF_LONG:
    case TIFF_IFD:
    case TIFF_LONG8:
    case TIFF_IFD8:
      return static_cast<double>(bits);
    case TIFF_RATIONAL:
      if (bits >> 32 == 0) return NAN;
      return static_cast<double>(bits & 0xFFFFFFFF) / static_cast<double>(bits >> 32);
    case TIFF_DOUBLE:
      return std::bit_cast<double>(bits);
    default:
      return NAN;
  }
}

std::vector<double> Tag::Numbers() const {
  std::vector<double> numbers(count());
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = Number(i);
  return numbers;
}

double NumberIn(const Directory& directory, std::uint16_t code, double if_absent) {
  const auto found = directory.find(code);
  const double number = found == directory.end() ? NAN : found->second.Number();
  return std::isfinite(number) ? number : if_absent;
}

std::string TextIn(const Directory& directory, std::uint16_t code) {
  return directory.contains(code) ? directory.at(code).text() : "";
}

std::size_t OffsetIn(const Directory& directory, std::uint16_t code) {
  return static_cast<std::size_t>(std::clamp(NumberIn(directory, code, 0), 0.0, 0x1p60));
}

TagReader::TagReader(std::string_view file)
    : file_(file),
      order_(file.starts_with("MM") ? std::endian::big : std::endian::little),
      word_(At(2, 2) == TIFF_VERSION_BIG ? 8 : 4),
      allowance_(2 * file.size() + (16 << 20)) {}

std::uint64_t TagReader::At(std::size_t offset, std::size_t bytes) const {
  if (offset > file_.size() || bytes > file_.size() - offset) return 0;
  return AsNumber<std::uint64_t>(file_.substr(offset, bytes), order_);
}

std::size_t TagReader::Entries(std::size_t offset) const {
  return std::min<std::size_t>(At(offset, CountBytes(word_)), 0xFFFF);
}

std::size_t TagReader::LinkOf(std::size_t offset) const {
  return offset + CountBytes(word_) + Entries(offset) * EntryBytes(word_);
}

bool TagReader::Take(std::size_t offset, std::size_t bytes) {
  const bool there = offset <= file_.size() && bytes <= std::min(file_.size() - offset, allowance_);
  if (there) allowance_ -= bytes;
  left_out_ |= !there;
  return there;
}

Directory TagReader::Read(std::size_t offset) {
  Directory directory;
  if (offset == 0 || !Take(offset, CountBytes(word_))) return directory;
  for (std::size_t i = 0; i < Entries(offset); ++i) {
    const std::size_t entry = offset + CountBytes(word_) + i * EntryBytes(word_);
    if (!Take(entry, EntryBytes(word_))) break;
    const auto code = static_cast<std::uint16_t>(At(entry, 2));
    Tag tag{.type = static_cast<std::uint16_t>(At(entry + 2, 2)), .place = entry + 4 + word_};
    const std::size_t size = std::min(At(entry + 4, word_), file_.size() + 1) * TypeBytes(tag.type);
    if (size > word_) tag.place = At(tag.place, word_);
    if (size == 0 || !Take(tag.place, size)) continue;
    tag.bytes = file_.substr(tag.place, size);
    // IPTC is a run of bytes, whatever type its tag claims.
    if (order_ == std::endian::big && code != TIFFTAG_RICHTIFFIPTC) ToLittleEndian(tag);
    directory.emplace(code, std::move(tag));
  }
  return directory;
}

void TagReader::Erase(std::vector<std::uint8_t>& file, std::size_t offset, std::uint16_t code) {
  if (offset == 0 || offset >= file.size()) return;
  const TagReader reader(AsText(file));
  const std::size_t word = reader.word_;
  const std::size_t start = std::min(offset + CountBytes(word), file.size());
  const std::size_t end = std::min(reader.LinkOf(offset), file.size());
  std::string kept;
  std::size_t entry = start;
  for (; entry + EntryBytes(word) <= end; entry += EntryBytes(word)) {
    if (reader.At(entry, 2) != code) kept += reader.file_.substr(entry, EntryBytes(word));
  }
  if (kept.size() == entry - start) return;
  const std::size_t entries = kept.size() / EntryBytes(word);
  kept += reader.file_.substr(end, word);
  kept.resize(std::min(end + word, file.size()) - start);
  std::ranges::copy(kept, file.data() + start);
  Overwrite(file, reader.order_, offset, CountBytes(word), entries);
}

void TagReader::Replace(std::vector<std::uint8_t>& file, std::size_t offset, std::uint16_t code,
                        Tag tag) {
  const TagReader reader(AsText(file));
  const std::size_t word = reader.word_;
  const std::size_t end = offset == 0 ? 0 : std::min(reader.LinkOf(offset), file.size());
  if (reader.order_ == std::endian::big) ToLittleEndian(tag);  // The swap is its own inverse.
  const bool fits = tag.bytes.size() <= word;
  const std::size_t appended = file.size() + file.size() % 2;
  bool found = false;
  for (std::size_t entry = offset + CountBytes(word); entry + EntryBytes(word) <= end;
       entry += EntryBytes(word)) {
    if (reader.At(entry, 2) != code) continue;
    found = true;
    Overwrite(file, reader.order_, entry + 2, 2, tag.type);
    Overwrite(file, reader.order_, entry + 4, word, tag.count());
    Overwrite(file, reader.order_, entry + 4 + word, word, fits ? 0 : appended);
    if (fits) std::ranges::copy(tag.bytes, file.data() + entry + 4 + word);
  }
  if (!found || fits) return;
  file.resize(appended);
  file.insert(file.end(), tag.bytes.begin(), tag.bytes.end());
}

void Overwrite(std::vector<std::uint8_t>& file, std::endian order, std::size_t place,
               std::size_t bytes, std::uint64_t number) {
  for (std::size_t i = 0; i < bytes && place + i < file.size(); ++i) {
    file[place + i] = number >> 8 * (order == std::endian::big ? bytes - 1 - i : i);
  }
}

TagWriter::TagWriter(std::vector<std::uint8_t>& file, bool big, std::size_t gap)
    : file_(file), gap_(gap), word_(big ? 8 : 4), link_(word_) {
  std::ranges::copy(big ? "II" + Packed(TIFF_VERSION_BIG, 2) + Packed(word_, 4)
                        : "II" + Packed(TIFF_VERSION_CLASSIC, 2),
                    file_.begin());
}

Tag TagWriter::Offsets(const std::vector<std::uint64_t>& values) const {
  return Tag::Integers(word_ == 8 ? TIFF_LONG8 : TIFF_LONG, values);
}

std::size_t TagWriter::Append(std::string_view bytes) {
  if ((gap_ + file_.size()) % 2 != 0) file_.push_back(0);
  file_.insert(file_.end(), bytes.begin(), bytes.end());
  return gap_ + file_.size() - bytes.size();
}

// Appends the values that the table cannot hold.
std::string TagWriter::TableOf(const Directory& directory) {
  std::string table = Packed(directory.size(), CountBytes(word_));
  for (const auto& [code, tag] : directory) {
    std::string value = tag.bytes.size() > word_ ? Packed(Append(tag.bytes), word_) : tag.bytes;
    value.resize(word_);
    table += Packed(code, 2) + Packed(tag.type, 2) + Packed(tag.count(), word_) + value;
  }
  return table + Packed(0, word_);
}

void TagWriter::ReservePage(std::size_t entries) {
  const std::string table(CountBytes(word_) + entries * EntryBytes(word_) + word_, '\0');
  reserved_.push_back(Append(table) - gap_);
}

void TagWriter::AddPage(const Directory& directory) {
  const std::string table = TableOf(directory);
  const std::size_t place = pages_ < reserved_.size() ? reserved_[pages_] : Append(table) - gap_;
  if (pages_++ < reserved_.size()) std::ranges::copy(table, file_.data() + place);
  std::ranges::copy(Packed(gap_ + place, word_), file_.data() + link_);
  link_ = place + table.size() - word_;
}

}  // namespace sluice::codecs
