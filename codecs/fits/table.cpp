#include "codecs/fits/table.h"

#include <charconv>
#include <format>

#include "codecs/fits/hdu.h"
#include "codecs/support/file_view.h"
#include "common/base/arithmetic.h"
#include "common/base/text.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {
namespace {

constexpr std::string_view kNumericColumnTypes = "BIJKED";

Error BrokenTable() { return Corrupt(formats::kFits, "its table of tiles makes no sense"); }

// By the letter of a TFORM card.
std::size_t BitsOfColumnType(char type) {
  static const std::map<char, std::size_t> bits{
      {'X', 1},  {'L', 8},  {'A', 8},  {'B', 8},  {'I', 16},  {'J', 32}, {'E', 32},
      {'K', 64}, {'D', 64}, {'C', 64}, {'P', 64}, {'M', 128}, {'Q', 128}};
  const auto found = bits.find(type);
  if (found == bits.end()) throw BrokenTable();
  return found->second;
}

FitsTable::Array NumbersOfType(char type, std::string_view bytes, std::size_t count) {
  if (kNumericColumnTypes.find(type) == std::string_view::npos) throw BrokenTable();
  const std::size_t element_bytes = BitsOfColumnType(type) / 8;
  if (count > bytes.size() / element_bytes) throw BrokenTable();
  return {bytes.substr(0, count * element_bytes), element_bytes, type == 'E' || type == 'D'};
}

}  // namespace

FitsTable::FitsTable(const CardIndex& header, std::size_t data_bytes)
    : rows_(CountIn(header, "naxis2")), row_bytes_(CountIn(header, "naxis1")) {
  if (row_bytes_ == 0 || rows_ > data_bytes / row_bytes_) throw BrokenTable();
  heap_ = CountIn(header, "theap", rows_ * row_bytes_);
  std::size_t offset = 0;
  for (std::int64_t field = 1, fields = CountIn(header, "tfields"); field <= fields; ++field) {
    // A form such as 1PB(300) has a count, a type, and the type of an array's elements.
    const std::string form(header.Text(std::format("tform{}", field)));
    std::uint32_t count = 1;
    const char* type = std::from_chars(form.data(), form.data() + form.size(), count).ptr;
    const std::size_t bytes = DivideUp(count * BitsOfColumnType(type[0]), 8);
    columns_.try_emplace(Lower(header.Text(std::format("ttype{}", field))),
                         Column{offset, bytes, type[0], type[1]});
    offset += bytes;
  }
  if (offset > row_bytes_ || heap_ > data_bytes) throw BrokenTable();
}

std::optional<FitsNumber> FitsTable::NumberAt(std::string_view data, std::size_t row,
                                              const std::string& column) const {
  if (!Has(column)) return std::nullopt;
  const auto& [offset, bytes, type, element_type] = columns_.at(column);
  const Array cell = NumbersOfType(type, data.substr(row * row_bytes_ + offset, bytes), 1);
  return StoredFitsNumber(cell.bytes, cell.real);
}

FitsTable::Array FitsTable::ArrayAt(std::string_view data, std::size_t row,
                                    const std::string& column) const {
  if (!Has(column)) return {};
  const auto& [offset, bytes, type, element_type] = columns_.at(column);
  if ((type != 'P' && type != 'Q') || bytes != BitsOfColumnType(type) / 8) throw BrokenTable();
  const std::string_view cell = data.substr(row * row_bytes_ + offset, bytes);
  const auto count = AsNumber<std::size_t>(cell.substr(0, bytes / 2), std::endian::big);
  const auto start = AsNumber<std::size_t>(cell.substr(bytes / 2), std::endian::big);
  if (count == 0) return {};
  if (start > data.size() - heap_) throw BrokenTable();
  return NumbersOfType(element_type, data.substr(heap_ + start), count);
}

bool IsTableCard(std::string_view card) {
  return KeywordParts(card).IsAnyOf({"tfields", "theap", "ttype#", "tform#", "tunit#", "tnull#",
                                     "tscal#", "tzero#", "tdisp#", "tdim#"});
}

}  // namespace sluice::codecs
