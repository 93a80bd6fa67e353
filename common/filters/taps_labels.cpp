#include "common/filters/taps_labels.h"

#include <algorithm>
#include <array>
#include <format>
#include <functional>
#include <span>

#include "common/base/text.h"
#include "common/plan/kernel.h"
#include "sluice/status.h"

namespace sluice {
namespace {

using Cells = std::vector<std::string_view>;
using CellSpan = std::span<const std::string_view>;

constexpr std::size_t kNowhere = std::string_view::npos;

char CellSeparator(std::string_view line) {
  for (const char separator : {';', ',', '\t'}) {
    if (Trim(line).find(separator) != kNowhere) return separator;
  }
  return ' ';
}

// Takes the next cell off `line`. Blanks may pad a cell, so only `,` and `;` leave empty ones.
std::string_view TakeCell(std::string_view& line, char separator) {
  line = Trim(line);
  const std::size_t end = std::min(line.find(separator), line.size());
  const std::string_view cell = Trim(line.substr(0, end));
  line.remove_prefix(std::min(end + 1, line.size()));
  return cell;
}

std::string_view Unquoted(std::string_view cell) {
  const bool quoted = cell.size() >= 2 && cell.starts_with('"') && cell.ends_with('"');
  return quoted ? cell.substr(1, cell.size() - 2) : cell;
}

// The first `most` cells, without their quotes and the empty ones that pad a spreadsheet's row.
Cells CellsOf(std::string_view line, std::size_t most = kMaxKernelSide + 1) {
  const char separator = CellSeparator(line);
  Cells cells;
  while (!Trim(line).empty() && cells.size() < most) {
    cells.push_back(Unquoted(TakeCell(line, separator)));
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

// A row that is too short gives an empty cell.
Cells ColumnOf(std::span<const TapsLine> rows, std::size_t x) {
  Cells column;
  for (const TapsLine& row : rows) {
    const Cells cells = CellsOf(row.text, x + 1);
    column.push_back(x < cells.size() ? cells[x] : "");
  }
  return column;
}

void RemoveFirstColumn(std::span<TapsLine> rows) {
  for (TapsLine& row : rows) {
    const std::string label = Lower(Unquoted(TakeCell(row.text, CellSeparator(row.text))));
    if (label == "total" || label == "sum") {
      throw Error(Reason::kBadStep,
                  std::format("line {}: this looks like a row of totals; remove it", row.number));
    }
  }
}

bool AreWhole(CellSpan cells) {
  return std::ranges::all_of(cells, [](std::string_view cell) {
    return cell.find_first_not_of("-0123456789") == kNowhere;
  });
}

// Whether the cells are `first`, `first + 1` and so on.
bool CountsFrom(CellSpan cells, double first) {
  return std::ranges::all_of(cells,
                             [&](std::string_view cell) { return ParseNumber(cell) == first++; });
}

bool Counts(CellSpan cells) {
  return !cells.empty() && CountsFrom(cells, ParseNumber(cells[0]).value_or(0));
}

bool AreNames(CellSpan cells) {
  return std::ranges::none_of(
      cells, [](std::string_view cell) { return cell.empty() || IsTapWord(cell); });
}

// Whether these are names that a program makes up: `a b c`, `V1 V2 V3` or `X0 X1 X2`.
bool AreSerialNames(CellSpan cells) {
  if (cells.size() < 2 || !AreNames(cells)) return false;
  const auto stem = [](std::string_view name) {
    return name.substr(0, name.find_last_not_of("0123456789") + 1);
  };
  const auto follows = [&](std::string_view name, std::string_view next) {
    if (name.size() == 1 && next.size() == 1) return next[0] == name[0] + 1;
    return stem(name) == stem(next) && name != next;
  };
  return std::ranges::adjacent_find(cells, std::not_fn(follows)) == cells.end();
}

std::size_t IndentOf(std::string_view line) { return line.find_first_not_of(" \t"); }

// R prints `[,1] [,2]` above a matrix, `[1,]` before each row, and `[1]` before a vector.
bool RemoveLabelsOfR(std::vector<TapsLine>& rows) {
  if (Trim(rows[0].text).starts_with("[,1]")) rows.erase(rows.begin());
  const auto after = [](const TapsLine& row, std::string_view label) {
    const std::string_view text = Trim(row.text);
    const std::string_view rest = text.starts_with(label) ? text.substr(label.size()) : "";
    return rest.starts_with(' ') && rest.find_first_of("[]") == kNowhere ? rest : "";
  };
  if (rows.size() == 1 && !after(rows[0], "[1]").empty()) {
    rows[0].text = after(rows[0], "[1]");
    return true;
  }
  bool removed = false;
  for (std::size_t y = 0; y < rows.size(); ++y) {
    const std::string_view taps = after(rows[y], std::format("[{},]", y + 1));
    if (taps.empty() && !removed) return false;
    if (taps.empty()) {
      throw Error(Reason::kBadStep,
                  std::format("line {}: R has folded this matrix; save it with write.table",
                              rows[y].number));
    }
    rows[y].text = taps;
    removed = true;
  }
  return true;
}

// Removes a first line that has labels beside an empty corner, and the column below that corner.
bool RemoveLabelsAroundCorner(std::vector<TapsLine>& rows) {
  if (rows.size() < 2) return false;
  const std::span body = std::span(rows).subspan(1);
  Cells heading = CellsOf(rows[0].text);
  const bool empty_cell = !heading.empty() && heading[0].empty();
  if (empty_cell) heading.erase(heading.begin());
  const bool has_corner = empty_cell || IndentOf(rows[0].text) > IndentOf(body[0].text) ||
                          Trim(rows[0].text).starts_with('"');
  // Beside a single number, the corner could be a missing tap.
  if (!has_corner || heading.size() < 2 || CellsOf(body[0].text).size() != heading.size() + 1) {
    return false;
  }
  const Cells column = ColumnOf(body, 0);
  if (!AreNames(heading) && !(Counts(heading) && (Counts(column) || AreNames(column))))
    return false;
  RemoveFirstColumn(body);
  rows.erase(rows.begin());
  return true;
}

// Whether the first column certainly labels the rows, given the title above them.
bool HasRowLabels(std::string_view title, std::span<const TapsLine> rows) {
  const Cells names = CellsOf(title);
  const Cells first_row = CellsOf(rows[0].text);
  const Cells column = ColumnOf(rows, 0);
  if (first_row.size() < 2) return false;
  const bool numbered = CountsFrom(column, 0) || CountsFrom(column, 1);
  // R quotes its labels and not its numbers.
  const auto quotes_only_label = [](const TapsLine& row) {
    return Trim(row.text).starts_with('"') && std::ranges::count(row.text, '"') == 2;
  };
  if (AreSerialNames(column) || (numbered && std::ranges::all_of(rows, quotes_only_label))) {
    return true;
  }
  if (names.size() == first_row.size()) {  // The labels have a name too: `index,a,b,c`.
    return (numbered || (rows.size() > 2 && Counts(column)) || AreNames(column)) &&
           !AreSerialNames(names) && AreSerialNames(std::span(names).subspan(1));
  }
  if (names.size() + 1 != first_row.size()) return false;
  // The title leaves room for the labels, by a tab or by lining up with the ends of the columns.
  const std::size_t indent = IndentOf(title);
  const bool lines_up = title.find_last_not_of(" \r") == rows[0].text.find_last_not_of(" \r");
  const bool leaves_room =
      indent > IndentOf(rows[0].text) && (lines_up || title[indent - 1] == '\t');
  return AreSerialNames(names) ||
         (rows.size() > 1 && (AreNames(column) || (numbered && leaves_room)));
}

// Whether the first row or column, `edge`, looks more like numbering than like taps. `next` is the
// one beside it, and there are `lines` of them.
bool MayBeNumbering(CellSpan edge, CellSpan next, std::size_t lines) {
  const bool from_zero = CountsFrom(edge, 0);
  if (!from_zero && !CountsFrom(edge, 1)) return false;
  // A ramp goes on counting.
  if (CountsFrom(next, static_cast<double>(edge.size()) + (from_zero ? 0 : 1))) return false;
  if (edge.size() < 3) return from_zero && edge.size() == 2 && lines > 2;
  // Diagonal derivatives, such as Sobel's, are 3x3 and begin with `0 1 2`.
  return edge.size() > 3 || lines != 3 || (AreWhole(edge) && !AreWhole(next));
}

// pandas writes `0` above a single column, and a list of taps is usually symmetric.
bool MayBeNumberedList(CellSpan taps) {
  return taps.size() > 3 && taps[0] == "0" && ParseNumber(taps.back()) != 0 &&
         std::equal(taps.begin() + 1, taps.end(), taps.rbegin());
}

void QuestionNumbering(std::string_view title, std::span<const TapsLine> rows,
                       std::vector<std::string>& warnings) {
  const Cells top = CellsOf(rows[0].text);
  const Cells left = ColumnOf(rows, 0);
  // A program's export has separators, which gives those who mean these taps a way to say so.
  if (rows.size() >= 4 && top.size() + 1 == rows.size() && AreWhole(top) && CountsFrom(top, 0) &&
      CellSeparator(rows[0].text) != ' ') {
    throw Error(Reason::kBadStep,
                std::format("line {}: these may be column numbers; remove them, or separate taps "
                            "with spaces",
                            rows[0].number));
  }
  const auto warn = [&](std::string_view what) {
    warnings.push_back(
        std::format("numbers that may be labels were read as taps: {}; remove them if they are, "
                    "or else put the matrix in brackets",
                    what));
  };
  if ((rows.size() > 1 && MayBeNumbering(top, CellsOf(rows[1].text), rows.size())) ||
      (top.size() == 1 && MayBeNumberedList(left))) {
    warn(std::format("line {} may number the columns", rows[0].number));
  }
  // Where the title has a word for each other column, even a short count is suspect.
  const bool unnamed = rows.size() > 1 && CellsOf(title).size() + 1 == top.size() &&
                       (CountsFrom(left, 0) || CountsFrom(left, 1));
  if (top.size() > 1 && (unnamed || MayBeNumbering(left, ColumnOf(rows, 1), top.size()))) {
    warn("the first column may number the rows");
  }
}

}  // namespace

bool IsTapWord(std::string_view word) {
  constexpr std::array<std::string_view, 6> kNoValue{"nan", "inf", "-inf", "n/a", "na", "null"};
  return ParseNumber(word) || std::ranges::count(kNoValue, Lower(word)) > 0;
}

void RemoveLabels(std::string_view title, std::vector<TapsLine>& rows,
                  std::vector<std::string>& warnings) {
  if (rows.empty() || RemoveLabelsOfR(rows)) return;
  const auto has_brackets = [](const TapsLine& row) {
    return row.text.find_first_of("[{") != kNowhere;
  };
  if (std::ranges::any_of(rows, has_brackets) || RemoveLabelsAroundCorner(rows)) return;
  if (HasRowLabels(title, rows)) return RemoveFirstColumn(rows);
  QuestionNumbering(title, rows, warnings);
}

}  // namespace sluice
