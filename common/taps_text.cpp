#include "common/taps_text.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <format>
#include <string>
#include <vector>

#include "common/kernel.h"
#include "common/text.h"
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

// Without brackets, quotes and the separators that pad or end a row; tabs become spaces.
std::string Bare(std::string_view text) {
  std::string bare(text);
  std::ranges::replace_if(bare, [](char letter) { return Has("[](){}\"\t\r\n", letter); }, ' ');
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

Taps Assemble(const std::vector<Row>& rows) {
  if (rows.empty()) throw Error(Reason::kBadStep, "there are no taps");
  Taps taps{.height = static_cast<int>(rows.size())};
  for (const Row& row : rows) {
    const std::vector<std::string> fields = Fields(row);
    for (const std::string& field : fields) {
      const auto number = ParseNumber(field);
      if (!number || !std::isfinite(static_cast<float>(*number))) {
        Refuse(row, field.empty() ? "a tap is missing" : Quoted(field) + " is not a finite number");
      }
      taps.values.push_back(static_cast<float>(*number));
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

// A title has words in it, and no field that begins as a number does. A first row with a slip of
// the finger in it is thus an error, and never skipped. "Gaussian 3 x 3" is a title by its first
// word, where the taps below it have another number of fields.
bool IsTitle(const Row& row, const Row& next) {
  const auto words = [](std::string text) {
    std::ranges::replace_if(text, [](char letter) { return Has(",;", letter); }, ' ');
    const std::vector<std::string_view> views = Words(text);
    return std::vector<std::string>(views.begin(), views.end());
  };
  const std::vector<std::string> all = words(row.text);
  const auto numbers = std::ranges::count_if(all, [](auto& word) { return !!ParseNumber(word); });
  const auto is_word = [](const std::string& word) {
    const std::string lower = Lower(word);
    return lower != "nan" && lower != "inf" &&
           std::ranges::any_of(lower, [](char letter) { return letter >= 'a' && letter <= 'z'; });
  };
  const auto spelled = std::ranges::count_if(all, is_word);
  if (spelled == 0) return false;
  if (numbers == 0) return all.size() > 1 || !IsDigit(all[0][0]) || words(next.text).size() > 1;
  return spelled > 1 || (is_word(all[0]) && all.size() != words(next.text).size());
}

// The lines that hold something, without comments.
std::vector<Row> Lines(std::string_view text) {
  std::vector<Row> rows;
  int number = 0;
  const bool nested = text.find("[[") != std::string_view::npos;
  bool continues = false;
  for (std::string_view line : Split(text, Has(text, '\n') ? '\n' : '\r')) {
    ++number;
    line = Trim(line.substr(0, std::min({line.find('#'), line.find("//")})));
    if (line.starts_with('%')) continue;
    const std::string bare = Bare(line);
    if (bare.empty()) continue;
    if (continues) {
      rows.back().text += (Has(rows.back().text, ',') ? "," : " ") + bare;
    } else {
      rows.push_back({std::format("line {}", number), bare});
    }
    // NumPy folds a long row: it goes on until its bracket closes.
    continues = nested && !Has(line, ']') && (continues || Has(line, '['));
  }
  return rows;
}

// "0,25" on every line is as likely one column with decimal commas as a column of zeros and more.
bool MayBeDecimalCommas(const Row& row) {
  const std::string_view text =
      std::string_view(row.text).substr(row.text.starts_with('-') ? 1 : 0);
  return text.starts_with("0,") && std::ranges::all_of(text.substr(2), IsDigit);
}

}  // namespace

Taps ParseInlineTaps(std::string_view text) {
  // `[1, 2], [3, 4]` has a row in each pair of brackets.
  std::string flat(text);
  std::ranges::replace(flat, ']', ';');
  std::ranges::replace(flat, '\n', ';');
  std::vector<Row> rows;
  for (std::string_view part : Split(flat, ';')) {
    if (const std::size_t open = part.rfind('['); open != std::string_view::npos) {
      if (Bare(part.substr(0, open)).empty()) part.remove_prefix(open);
    }
    std::string bare = Bare(part);
    if (!bare.empty()) rows.push_back({std::format("row {}", rows.size() + 1), std::move(bare)});
  }
  return Assemble(rows);
}

Taps ParseTapsFile(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  if (Has(text, '\0')) throw Error(Reason::kBadStep, "it is not plain text; save it as UTF-8");
  if (Trim(text).find("], [") != std::string_view::npos ||
      Trim(text).find("],[") != std::string_view::npos) {
    return ParseInlineTaps(text);
  }

  std::vector<Row> rows = Lines(text);
  while (rows.size() > 1 && IsTitle(rows[0], rows[1])) rows.erase(rows.begin());

  if (rows.size() == 1 && Has(rows[0].text, ';')) {
    const auto several = [](std::string_view part) { return Words(part).size() > 1; };
    if (std::ranges::any_of(Split(rows[0].text, ';'), several))
      return ParseInlineTaps(rows[0].text);
    Refuse(rows[0],
           "semicolons may end rows or separate taps here; write a row on each line, with spaces");
  }
  if (!rows.empty() && std::ranges::all_of(rows, MayBeDecimalCommas)) {
    Refuse(rows[0], Quoted(rows[0].text) +
                        " may be one tap or two; use a point as the decimal mark, or a space");
  }
  return Assemble(rows);
}

}  // namespace sluice
