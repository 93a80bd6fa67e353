#include "client/cli/report/timings_file.h"

#include <format>
#include <nlohmann/json.hpp>

#include "client/cli/flag_names.h"
#include "common/base/names.h"
#include "common/base/text.h"

namespace sluice::cli {
namespace {

using Json = nlohmann::ordered_json;

// Every row has the same keys. What does not apply is null.
Json Row(const Outcome& outcome) {
  const Report& report = outcome.report;
  const bool filtered = report.shape.pixels() > 0;
  const auto if_filtered = [&](const Json& value) { return filtered ? value : Json(); };
  const FlagNames flags = FlagNames::OfFilter();
  Json row;
  row["name"] = Printable(outcome.input.native());
  row["status"] = outcome.StatusName();
  row["message"] = Printable(flags.Message(report.status));
  row["width"] = if_filtered(report.shape.width);
  row["height"] = if_filtered(report.shape.height);
  row["channels"] = if_filtered(report.shape.channels);
  row["type"] = if_filtered(Name(report.shape.type));
  row["batch_size"] = if_filtered(report.batch_size);
  row["implementations"] = report.implementations;
  const std::vector<std::optional<Duration>> times = outcome.StageTimes();
  for (std::size_t i = 0; i < times.size(); ++i) {
    const std::optional<Duration>& time = times[i];
    row[StageNames()[i] + "_ms"] = time ? Json(time->count() / 1e6) : Json();
  }
  // New keys go last, so that a CSV's columns keep their places.
  const std::string& field = report.status.field;
  row["field"] = field.empty() ? Json() : Json(Printable(flags.Setting(field)));
  row["warnings"] = Json::array();
  for (const std::string& warning : report.warnings) row["warnings"].push_back(Printable(warning));
  row["result"] = outcome.result.empty() ? Json() : Json(Printable(outcome.result.native()));
  return row;
}

std::string CsvText(std::string_view text) {
  std::string cell = "\"";
  // A spreadsheet would run it as a formula.
  if (Trim(text).find_first_of("=+-@") == 0) cell += '\'';
  for (const char letter : Printable(text)) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

std::string CsvCell(const Json& value, std::string_view separator) {
  if (value.is_null()) return "";
  if (value.is_array()) return CsvText(Join(value.get<std::vector<std::string>>(), separator));
  return value.is_string() ? CsvText(value.get<std::string>()) : value.dump();
}

std::string CsvHeader() {
  const Json row = Row({});
  std::vector<std::string> keys;
  for (const auto& item : row.items()) keys.push_back(item.key());
  return Join(keys, ",") + '\n';
}

std::string CsvLine(const Json& row) {
  std::vector<std::string> cells;
  for (const auto& item : row.items()) {
    cells.push_back(CsvCell(item.value(), item.key() == "warnings" ? " | " : " "));
  }
  return Join(cells, ",") + '\n';
}

}  // namespace

TimingsFile::Syntax TimingsFile::SyntaxOf(const std::filesystem::path& path) {
  const std::string extension = Lower(path.extension().native());
  if (extension == ".json") return Syntax::kJson;
  if (extension == ".csv") return Syntax::kCsv;
  throw Error(Reason::kBadOption,
              std::format("--timings {} must end in .json or .csv", path.string()));
}

TimingsFile::TimingsFile(const std::filesystem::path& path)
    : syntax_(SyntaxOf(path)), file_("--timings", path) {
  file_.Append(syntax_ == Syntax::kJson ? "[" : CsvHeader());
}

void TimingsFile::Add(const Outcome& outcome) {
  const Json row = Row(outcome);
  file_.Append(syntax_ == Syntax::kCsv ? CsvLine(row) : (has_rows_ ? ",\n" : "\n") + row.dump());
  has_rows_ = true;
}

Status TimingsFile::Finish() {
  if (syntax_ == Syntax::kJson) file_.Append("\n]\n");
  return file_.Finish();
}

}  // namespace sluice::cli
