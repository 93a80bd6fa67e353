#include "common/filters/taps_text.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "common/base/small_file.h"
#include "common/base/text.h"
#include "common/filters/taps_labels.h"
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
  std::vector<std::string_view> words;
  // Not by Split, which would keep an empty part for each space that pads a column.
  for (const auto word : std::views::split(text, ' ')) {
    if (!word.empty()) words.emplace_back(word.begin(), word.end());
  }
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
  const auto is_letter = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  return std::ranges::any_of(text, is_letter) && std::ranges::none_of(words, IsTapWord) &&
         (words.size() > 1 || std::ranges::none_of(text, IsDigit));
}

std::string_view WithoutComment(std::string_view line) {
  if (Trim(line).starts_with('%') || Trim(line).starts_with("```")) return {};
  return line.substr(0, std::min(line.find('#'), line.find("//")));
}

bool IsBlank(std::string_view line) {
  return line.find_first_not_of(",; \t\r") == std::string_view::npos;
}

// Refuses text that cannot be within the limits, before its parts take many times its memory.
void RefuseTooMuchText(std::string_view text) {
  // Labels, brackets and padding come on top of the taps.
  constexpr std::size_t kMostParts = kMaxDenseTaps + std::size_t{8} * kMaxKernelSide;
  std::size_t lines = 0;
  std::size_t words = 0;
  std::size_t separators = 0;
  bool bracketed = false;
  ForEachLine(text, [&](int /*number*/, std::string_view line) {
    line = WithoutComment(line);
    if (IsBlank(line)) return;
    ++lines;
    bool in_word = false;
    for (const char letter : line) {
      const bool was_in_word = std::exchange(in_word, !Has(" \t\r,;[]{}\"", letter));
      words += in_word && !was_in_word ? 1 : 0;
      separators += Has(",;]}", letter) ? 1 : 0;
      bracketed |= Has("[{", letter);
    }
  });
  // Only between brackets may a row be folded over many lines.
  if (words > kMostParts || separators > 2 * kMostParts ||
      lines > (bracketed ? kMostParts : std::size_t{2} * kMaxKernelSide)) {
    throw Error(Reason::kBadStep,
                std::format("it is past the limit of {} taps a side and {} in all", kMaxKernelSide,
                            kMaxDenseTaps));
  }
}

// The lines that hold taps, without comments, titles and labels. Their brackets are still there.
std::vector<Row> Lines(std::string_view text, std::vector<std::string>& warnings) {
  const auto row_of = [](const TapsLine& line) {
    return Row{std::format("line {}", line.number), std::string(Trim(line.text))};
  };
  std::string_view title;
  std::vector<TapsLine> lines;
  ForEachLine(text, [&](int number, std::string_view line) {
    for (const char* error : {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}) {
      if (line.find(error) != std::string_view::npos) {
        Refuse(row_of({number}), Quoted(error) + " is a spreadsheet's error, not a tap");
      }
    }
    line = WithoutComment(line);
    // The empty cell of a single column.
    if (Trim(line) == R"("")") Refuse(row_of({number}), "a tap is missing");
    if (IsBlank(line)) return;
    const bool opens_matrix = Trim(line).ends_with('[');
    if (lines.empty() && !opens_matrix && IsTitle(Bare(line))) {
      title = line;
    } else {
      lines.push_back({number, line});
    }
  });
  RemoveLabels(title, lines, warnings);
  std::vector<Row> rows(lines.size());
  std::ranges::transform(lines, rows.begin(), row_of);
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

}  // namespace

Taps ParseInlineTaps(std::string_view text) {
  RefuseTooMuchText(text);
  return Assemble(Rows(std::string(text)));
}

Taps ParseTapsFile(std::string_view text, std::vector<std::string>* warnings) {
  RefuseTooMuchText(text);
  std::vector<std::string> unwanted;
  std::vector<Row> rows = Lines(text, warnings != nullptr ? *warnings : unwanted);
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
  return Assemble(rows, factor);
}

}  // namespace sluice
