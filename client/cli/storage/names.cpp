#include "client/cli/storage/names.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <format>

#include "client/cli/file_names.h"
#include "client/cli/fs.h"
#include "common/base/text.h"
#include "sluice/status.h"

namespace sluice::cli {
namespace {

constexpr std::string_view kBucketScheme = "s3://";

}  // namespace

bool IsBucketUrl(const fs::path& path) { return path.native().starts_with(kBucketScheme); }

void CheckUrl(const fs::path& path) {
  const std::string& text = path.native();
  const auto refuse = [&](std::string_view why) {
    throw Error(Reason::kBadOption, std::format("{}: {}", text, why));
  };
  if (IsBucketUrl(path)) {
    const auto [bucket, key] = SplitUrl(text);
    const auto is_plain = [](char it) {
      return absl::ascii_isalnum(it) || it == '.' || it == '-' || it == '_';
    };
    if (bucket.empty() || bucket.starts_with('.') || !std::ranges::all_of(bucket, is_plain))
      refuse("it names no bucket; write s3://BUCKET/PREFIX");
    if (std::ranges::count(Split(key, '/'), "..") > 0) refuse("a prefix cannot have .. in it");
    return;
  }
  const std::size_t end = text.find("://");
  if (std::error_code ignored; end != std::string::npos && end > 0 && !fs::exists(path, ignored) &&
                               std::ranges::all_of(text.substr(0, end), absl::ascii_isalnum)) {
    refuse(
        "Sluice knows only s3:// addresses; for another store with that protocol, also set "
        "AWS_ENDPOINT_URL");
  }
}

BucketAndKey SplitUrl(std::string_view url) {
  url.remove_prefix(kBucketScheme.size());
  const std::size_t slash = url.find('/');
  return {url.substr(0, slash), slash == std::string_view::npos ? "" : url.substr(slash + 1)};
}

std::string AsPrefix(const fs::path& url) { return url / ""; }

bool NamesObject(const fs::path& url) {
  return !SplitUrl(url.native()).key.empty() &&
         (FormatOfName(url) != nullptr || UnpackedFitsName(url) || IsTarName(url));
}

bool IsTarName(const fs::path& path) {
  return absl::EndsWithIgnoreCase(path.native(), ".tar") || IsGzippedTarName(path);
}

bool IsGzippedTarName(const fs::path& path) {
  return absl::EndsWithIgnoreCase(path.native(), ".tar.gz") ||
         absl::EndsWithIgnoreCase(path.native(), ".tgz");
}

std::optional<fs::path> PlainPathOf(std::string_view key) {
  fs::path path;
  for (const std::string_view part : Split(key, '/')) {
    if (part == ".." || part.find('\0') != std::string_view::npos) return std::nullopt;
    if (!part.empty() && part != ".") path /= part;
  }
  return path.empty() ? std::nullopt : std::optional(path);
}

}  // namespace sluice::cli
