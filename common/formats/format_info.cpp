#include "common/formats/format_info.h"

#include <algorithm>
#include <format>
#include <regex>
#include <utility>
#include <vector>

#include "common/base/fields.h"
#include "common/base/text.h"
#include "common/formats/format_table.h"
#include "sluice/status.h"

namespace sluice {
namespace {

using Signatures = std::vector<std::pair<std::regex, const FormatInfo*>>;

Signatures CompileSignatures() {
  Signatures signatures;
  for (const FormatInfo* format : formats::kAll) {
    if (format->signature.empty()) continue;
    signatures.emplace_back(std::regex(format->signature.begin(), format->signature.end()), format);
  }
  return signatures;
}

}  // namespace

std::span<const FormatInfo* const> AllFormats() { return formats::kAll; }

const FormatInfo& InfoOf(Format format) {
  for (const FormatInfo* row : formats::kAll) {
    if (row->output != nullptr && row->output->format == format) return *row;
  }
  throw Error(Reason::kBadOption, std::format("unknown format {}", static_cast<int>(format)),
              fields::kFormat);
}

const OutputInfo& OutputOf(Format format) { return *InfoOf(format).output; }

const FormatInfo* FormatOfContent(std::span<const std::byte> start) {
  static const Signatures signatures = CompileSignatures();
  const auto* first = reinterpret_cast<const char*>(start.data());
  const char* last = first + std::min(start.size(), kSignatureBytes);
  for (const auto& [pattern, format] : signatures) {
    if (std::regex_search(first, last, pattern, std::regex_constants::match_continuous)) {
      return format;
    }
  }
  return nullptr;
}

const FormatInfo* FormatOfExtension(std::string_view extension) {
  const std::string lower = Lower(extension);
  for (const FormatInfo* format : formats::kAll) {
    if (std::ranges::count(format->extensions, lower) > 0) return format;
  }
  return nullptr;
}

std::optional<std::string_view> UnreadKindOfExtension(std::string_view extension) {
  const auto* found =
      std::ranges::find(formats::kUnread, Lower(extension), &UnreadExtension::extension);
  return found == formats::kUnread.end() ? std::nullopt : std::optional(found->title);
}

}  // namespace sluice
