#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "codecs/fits/card.h"
#include "codecs/fits/samples.h"

namespace sluice::codecs {

// The layout of a binary table: rows of fixed size, and then a heap of the arrays that they name.
// Columns go by their names in lower case. Every function throws kCorruptFile.
class FitsTable {
 public:
  // The elements of an array.
  struct Array {
    std::string_view bytes;
    std::size_t element_bytes = 1;
    bool real = false;
  };

  FitsTable(const CardIndex& header, std::size_t data_bytes);

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] bool Has(const std::string& column) const { return columns_.contains(column); }

  // `data` is the whole of the table's. These give nothing where it has no such column.
  [[nodiscard]] std::optional<FitsNumber> NumberAt(std::string_view data, std::size_t row,
                                                   const std::string& column) const;
  [[nodiscard]] Array ArrayAt(std::string_view data, std::size_t row,
                              const std::string& column) const;

 private:
  struct Column {
    std::size_t offset = 0;
    std::size_t bytes = 0;
    char type = 0;
    char element_type = 0;  // Of the array that it names.
  };

  std::size_t rows_;
  std::size_t row_bytes_;
  std::size_t heap_ = 0;
  std::map<std::string, Column> columns_;
};

// Whether a card lays out a binary table.
bool IsTableCard(std::string_view card);

}  // namespace sluice::codecs
