#include "common/filters/taps_text.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <span>
#include <string>
#include <vector>

#include "common/base/small_file.h"
#include "common/base/text.h"
#include "common/plan/kernel.h"
#include "sluice/status.h"

namespace sluice {
namespace {

struct Row {
  std::string place;  // "line 3"
  std::string text;
};

[[noreturn]] void Refuse(const Row& row, std::string_view why) {
  throw Error(Reason::kBadStep, std::format("{}: {}", row.place, why));
}

bool IsDigit(char letter) { return letter >= '0' && letter <= '9'; }
bool Has(std::string_view text, char letter) { return text.find(letter) != std::string_view::npos; }

// Without brackets, quotes and the separators that pad or end a row, and with a web page's minus
// signs as plain ones. Parentheses stay: a spreadsheet may write -1 as (1).
std::string Bare(std::string_view text) {
  constexpr std::string_view kMinusSign = "\u2212";
  std::string bare;
  while (!text.empty()) {
    const bool minus = text.starts_with(kMinusSign);
    bare += minus ? '-' : text.front();
    text.remove_prefix(minus ? kMinusSign.size() : 1);
  }
  std::ranges::replace_if(bare, [](char letter) { return Has("[]{}\"\t\r\n", letter); }, ' ');
  bare.erase(bare.find_last_not_of(" ,;") + 1);
  return std::string(Trim(bare));
}

std::vector<std::string_view> Words(std::string_view text) {
  std::vector<std::string_view> words = Split(text, ' ');
  std::erase(words, "");
  return words;
}

// The row's numbers as text. A comma is a decimal mark only where semicolons separate.
std::vector<std::string> Fields(const Row& row) {
  const char separator = Has(row.text, ';') ? ';' : ',';
  const bool separated = Has(row.text, separator);
  std::vector<std::string> fields;
  for (const std::string_view field : separated ? Split(row.text, separator) : Words(row.text)) {
    if (Words(field).size() > 1) {
      Refuse(row, std::format("{} mixes separators; use one kind, and a point as the decimal mark",
                              Quoted(row.text)));
    }
    std::ranges::replace(fields.emplace_back(Trim(field)), ',', '.');
  }
  return fields;
}

Taps Assemble(const std::vector<Row>& rows, double factor = 1) {
  if (rows.empty()) throw Error(Reason::kBadStep, "there are no taps");
  Taps taps{.height = static_cast<int>(rows.size())};
  for (const Row& row : rows) {
    const std::vector<std::string> fields = Fields(row);
    for (const std::string& field : fields) {
      const auto number = ParseNumber(field);
      if (!number || !std::isfinite(static_cast<float>(*number * factor))) {
        Refuse(row, field.empty() ? "a tap is missing" : Quoted(field) + " is not a finite number");
      }
      taps.values.push_back(static_cast<float>(*number * factor));
    }
    if (taps.width == 0) taps.width = static_cast<int>(fields.size());
    if (std::ssize(fields) != taps.width) {
      Refuse(row,
             std::format("{} taps, but {} has {}", fields.size(), rows.front().place, taps.width));
    }
  }
  CheckTaps(taps);
  return taps;
}

// A title has letters and no taps, so that a first row with a slip in it is never skipped. Nor is a
// heading that begins with an empty cell, as the column below that is an index.
bool IsTitle(std::string_view line) {
  if (line.find_first_of(",;") == 0) return false;
  std::string text = Lower(line);
  std::ranges::replace_if(text, [](char letter) { return Has(",;", letter); }, ' ');
  const std::vector<std::string_view> words = Words(text);
  const auto is_tap = [](std::string_view word) {
    constexpr std::array<std::string_view, 6> kNoValue{"nan", "inf", "-inf", "n/a", "na", "null"};
    return ParseNumber(word) || std::ranges::count(kNoValue, word) > 0;
  };
  const auto is_letter = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  return std::ranges::any_of(text, is_letter) && std::ranges::none_of(words, is_tap) &&
         (words.size() > 1 || std::ranges::none_of(text, IsDigit));
}

// The lines that hold something, without comments and titles. Their brackets are still there.
std::vector<Row> Lines(std::string_view text) {
  std::vector<Row> rows;
  int number = 0;
  for (std::string_view line : LinesOfFile(text)) {
    Row row{std::format("line {}", ++number)};
    for (const char* error : {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}) {
      if (line.find(error) != std::string_view::npos) {
        Refuse(row, Quoted(error) + " is a spreadsheet's error, not a tap");
      }
    }
    line = Trim(line.substr(0, std::min(line.find('#'), line.find("//"))));
    if (line == R"("")") Refuse(row, "a tap is missing");  // The empty cell of a single column.
    const bool blank = line.find_first_not_of(",; \t") == std::string_view::npos;
    if (blank || line.starts_with('%') || line.starts_with("```")) continue;
    const bool opens_matrix = line.ends_with('[');
    if (rows.empty() && !opens_matrix && IsTitle(Bare(line))) continue;
    row.text = line;
    rows.push_back(std::move(row));
  }
  return rows;
}

// In `[[1, 2], [3, 4]]` each row has brackets of its own, and may be folded over several lines.
bool HasBracketedRows(std::string_view text) {
  return std::ranges::count_if(text, [](char letter) { return Has("[{", letter); }) > 1;
}

// Rows that end at closing brackets, or else at semicolons and line ends. `lines` are those of a
// file that `text` was joined from.
std::vector<Row> Rows(std::string text, std::span<const Row> lines = {}) {
  const bool bracketed = HasBracketedRows(text);
  const auto ends_row = [&](char letter) { return Has(bracketed ? "]}" : "\n", letter); };
  std::ranges::replace_if(text, ends_row, ';');
  std::vector<Row> rows;
  std::size_t line = 0;
  for (std::string_view part : Split(text, ';')) {
    const std::string_view lead = part.substr(0, part.find_first_not_of(", \t\n"));
    const std::size_t first_line = line + std::ranges::count(lead, '\n');
    line += std::ranges::count(part, '\n');
    if (bracketed && Trim(part).starts_with(',')) part = Trim(part).substr(1);
    std::string bare = Bare(part);
    if (bare.empty()) continue;
    const std::string place = first_line < lines.size() ? lines[first_line].place + ", " : "";
    rows.push_back({std::format("{}row {}", place, rows.size() + 1), std::move(bare)});
  }
  return rows;
}

// Removes `k =` before a matrix, and `array(` and `, dtype=...)` around it, as source code and
// Python's prompt have them. Anything else stays, to be refused.
void Unwrap(std::vector<Row>& lines) {
  if (lines.empty() || !Has(lines[0].text, '[')) return;
  std::string& first = lines[0].text;
  const std::size_t bracket = first.find('[');
  const std::size_t equals = first.rfind('=', bracket);
  const std::size_t start = equals == std::string::npos ? 0 : equals + 1;
  const std::string call(Trim(std::string_view(first).substr(start, bracket - start)));
  if (!call.empty() && call != "array(" && call != "np.array(" && call != "tensor(") return;
  first.erase(0, bracket);
  if (call.empty()) return;

  std::string& last = lines.back().text;
  if (const std::size_t end = last.find(')'); end != std::string::npos) {
    const std::size_t tail = std::min(last.find("dtype="), end);
    last.erase(tail, end + 1 - tail);
  }
  if (first.starts_with("[[") || first == "[") return;
  for (const Row& folded : std::span(lines).subspan(1)) first += folded.text;  // It has one axis.
  lines.resize(1);
}

// MATLAB prints a line such as `1.0e-03 *` above small numbers.
double TakeCommonFactor(std::vector<Row>& lines) {
  if (lines.empty() || !lines[0].text.ends_with('*')) return 1;
  const std::string_view text = lines[0].text;
  const std::optional<double> factor = ParseNumber(Trim(text.substr(0, text.size() - 1)));
  if (factor) lines.erase(lines.begin());
  return factor.value_or(1);
}

// Beside decimal commas, a point may group thousands.
void RefuseTwoDecimalMarks(const std::vector<Row>& rows) {
  const auto has_commas = [](const Row& row) { return Has(row.text, ';') && Has(row.text, ','); };
  const auto pointed =
      std::ranges::find_if(rows, [](const Row& row) { return Has(row.text, '.'); });
  if (pointed != rows.end() && std::ranges::any_of(rows, has_commas)) {
    Refuse(*pointed, "it has a point, but the file has decimal commas; use one decimal mark");
  }
}

// One column with decimal commas also reads as two columns of whole numbers. `0,5` on every line,
// or `0,25` on any, is more likely the first.
void RefuseDecimalCommas(const std::vector<Row>& rows) {
  const auto magnitude = [](const Row& row) {
    return std::string_view(row.text).substr(row.text.starts_with('-') ? 1 : 0);
  };
  const auto is_pair = [&](const Row& row) {
    const std::vector<std::string_view> parts = Split(magnitude(row), ',');
    return parts.size() == 2 && std::ranges::all_of(parts[0], IsDigit) &&
           std::ranges::all_of(parts[1], IsDigit);
  };
  const auto below_one = [&](const Row& row) { return magnitude(row).starts_with("0,"); };
  const auto has_decimals = [&](const Row& row) {
    return below_one(row) && magnitude(row).size() > 3;
  };
  if (!rows.empty() && std::ranges::all_of(rows, is_pair) &&
      (std::ranges::all_of(rows, below_one) || std::ranges::any_of(rows, has_decimals))) {
    Refuse(rows[0], Quoted(rows[0].text) +
                        " may be one tap or two; use a point as the decimal mark, or a space");
  }
}

// pandas writes `0,1,2` above a square kernel unless it is told not to.
void RefuseColumnNumbers(const std::vector<Row>& rows) {
  if (rows.size() < 4) return;
  std::string numbers = "0";
  for (std::size_t x = 1; x + 1 < rows.size(); ++x) numbers += std::format(",{}", x);
  if (rows[0].text == numbers) {
    Refuse(rows[0], "these may be column numbers; remove them, or separate taps with spaces");
  }
}

}  // namespace

Taps ParseInlineTaps(std::string_view text) { return Assemble(Rows(std::string(text))); }

Taps ParseTapsFile(std::string_view text) {
  std::vector<Row> rows = Lines(text);
  Unwrap(rows);
  const double factor = TakeCommonFactor(rows);
  std::string whole;
  for (Row& row : rows) {
    whole += row.text + '\n';
    row.text = Bare(row.text);
  }
  if (HasBracketedRows(whole)) return Assemble(Rows(whole, rows), factor);
  std::erase_if(rows, [](const Row& row) { return row.text.empty(); });

  if (rows.size() == 1 && Has(rows[0].text, ';')) {
    const auto several = [](std::string_view part) { return Words(part).size() > 1; };
    if (std::ranges::none_of(Split(rows[0].text, ';'), several)) {
      Refuse(
          rows[0],
          "semicolons may end rows or separate taps here; write a row on each line, with spaces");
    }
    return Assemble(Rows(rows[0].text, rows), factor);
  }
  RefuseDecimalCommas(rows);
  RefuseTwoDecimalMarks(rows);
  RefuseColumnNumbers(rows);
  return Assemble(rows, factor);
}

}  // namespace sluice
