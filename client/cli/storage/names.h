#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

// What the spelling of an input or an output says of where it lies.
namespace sluice::cli {

// Whether it is `s3://BUCKET/KEY`.
bool IsBucketUrl(const std::filesystem::path& path);

// Throws kBadOption for a URL of another kind, which would otherwise be taken for a local folder,
// and for one without a valid bucket.
void CheckUrl(const std::filesystem::path& path);

struct BucketAndKey {
  std::string_view bucket;
  std::string_view key;
};

BucketAndKey SplitUrl(std::string_view url);

// The URL with a slash at its end, with which the URLs of all objects under it begin.
std::string AsPrefix(const std::filesystem::path& url);

// Whether the URL is taken for one object without asking the store, as it has the extension of an
// image or of a tar.
bool NamesObject(const std::filesystem::path& url);

// `.tar`, `.tar.gz` or `.tgz`, in any letter case.
bool IsTarName(const std::filesystem::path& path);
bool IsGzippedTarName(const std::filesystem::path& path);

// A key as a path that stays below the folder that it is put in: without empty parts and `.`.
// Nothing where it has `..` or a zero byte, or no part is left.
std::optional<std::filesystem::path> PlainPathOf(std::string_view key);

}  // namespace sluice::cli
