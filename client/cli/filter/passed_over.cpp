#include "client/cli/filter/passed_over.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

#include "client/cli/file_names.h"
#include "client/cli/files.h"
#include "client/cli/fs.h"
#include "client/cli/storage/names.h"
#include "common/base/text.h"

namespace sluice::cli {
namespace {

// The files that macOS and Windows strew over folders.
bool IsDesktopLitter(const fs::path& path) {
  const std::string name = Lower(path.filename().native());
  return name.starts_with("._") || name == ".ds_store" || name == "thumbs.db" ||
         name == "desktop.ini";
}

bool IsPlainText(std::string_view start) {
  const bool utf16 = start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff");
  return utf16 || std::ranges::none_of(start, [](unsigned char letter) {
           return letter < ' ' && !absl::ascii_isspace(letter) && letter != '\x1b';
         });
}

// `.mov`, or `.tar.gz` where the last extension only says how the file is compressed.
std::string ExtensionLabel(const fs::path& path) {
  constexpr std::array<std::string_view, 5> kCompressed{".gz", ".bz2", ".xz", ".zst", ".z"};
  constexpr std::size_t kLongest = 12;
  std::string label = Lower(path.extension().native());
  if (std::ranges::count(kCompressed, label) > 0) {
    label.insert(0, Lower(path.stem().extension().native()));
  }
  return label.empty() || label.size() > kLongest ? "without an extension" : label;
}

Omission NotOpened(std::string detail) {
  return {"left out what may hold pictures but was not opened",
          "name it as an input to have it tried", std::move(detail)};
}

}  // namespace

std::optional<Omission> OmissionOf(const Entry& found) {
  const fs::path& path = found.path;
  if (IsDesktopLitter(path)) return std::nullopt;
  std::error_code ignored;
  if (found.kind == Entry::Kind::kOther) {
    if (fs::is_directory(path, ignored)) return NotOpened("linked folder");
    if (FormatOfName(path) == nullptr) return std::nullopt;
    return NotOpened("pipe or device");
  }
  if (const std::optional<std::string_view> suffix = SideCarSuffixOf(path)) {
    return Omission{"left out side-car files, which may hold an image's position, mask or notes",
                    "--side-cars copies those that are still true of the results",
                    std::string(*suffix)};
  }
  if (std::optional<std::string> kind = ForeignKindOf(path)) {
    return Omission{"left out pictures that Sluice cannot read",
                    "convert them to JPEG, PNG or TIFF", std::move(*kind)};
  }
  if (IsTarName(path)) {
    return Omission{"left out tars that lie beside images", "--tars filters their members too",
                    ExtensionLabel(path)};
  }
  if (found.kind == Entry::Kind::kObject) {
    // Opening each would cost a request.
    constexpr std::array<std::string_view, 10> kText{".txt", ".json", ".jsonl", ".csv",  ".tsv",
                                                     ".cls", ".md",   ".xml",   ".yaml", ".html"};
    const std::string label = ExtensionLabel(path);
    if (found.size == 0 || std::ranges::count(kText, label) > 0) return std::nullopt;
    return NotOpened(label);
  }
  const std::optional<std::string> start = StartOfFile(path);
  if (!start) return NotOpened(fs::exists(path, ignored) ? "unreadable file" : "broken link");
  if (IsPlainText(*start) && (start->empty() || FormatOfName(path) == nullptr)) return std::nullopt;
  return Omission{"left out files that may be or hold pictures, in no format that Sluice reads",
                  "unpack or convert those that do", ExtensionLabel(path)};
}

}  // namespace sluice::cli
