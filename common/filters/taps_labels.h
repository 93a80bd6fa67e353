#pragma once

#include <string>
#include <string_view>
#include <vector>

// The row and column labels that pandas, R, ImageJ and spreadsheets put around a table of taps.
namespace sluice {

// A line of a kernel file.
struct TapsLine {
  int number = 0;
  std::string_view text;  // With its indentation, which tells where a heading's first column is.
};

// Whether a word stands for a tap, or for a missing one, as NaN does.
bool IsTapWord(std::string_view word);

// Removes from `rows` what is certainly a label, and adds to `warnings` what may be one. `title`
// is the line without numbers just above them, or empty. Throws kBadStep.
void RemoveLabels(std::string_view title, std::vector<TapsLine>& rows,
                  std::vector<std::string>& warnings);

}  // namespace sluice
