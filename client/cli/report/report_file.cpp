#include "client/cli/report/report_file.h"

#include <format>
#include <vector>

#include "client/cli/file_identity.h"

namespace sluice::cli {
namespace {

constexpr std::size_t kFlushBytes = std::size_t{1} << 16;

// Returns the path to write, with any link followed. A report replaces its file, so this refuses a
// folder, a device and an image.
std::filesystem::path Replaceable(std::string_view flag, const std::filesystem::path& path) {
  const auto refuse = [&](std::string_view why) {
    throw Error(Reason::kBadOption, std::format("{} {} {}", flag, path.string(), why));
  };
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::status(path, ignored);
  if (!exists(status)) return path;
  if (is_directory(status)) refuse("is a folder");
  if (!is_regular_file(status)) refuse("is not a regular file");
  if (StartsAsImage(path)) refuse("would overwrite an image");
  return std::filesystem::canonical(path);
}

}  // namespace

void CheckReportsDiffer(std::initializer_list<std::filesystem::path> paths) {
  std::vector<std::filesystem::path> seen;
  for (const std::filesystem::path& path : paths) {
    if (path.empty()) continue;
    const std::optional<FileIdentity> file = IdentityOf(path);
    for (const std::filesystem::path& other : seen) {
      if (IsSameName(path, other) || (file && file == IdentityOf(other))) {
        throw Error(Reason::kBadOption, std::format("two reports are to be {}", path.string()));
      }
    }
    seen.push_back(path);
  }
}

ReportFile::ReportFile(std::string_view flag, const std::filesystem::path& path)
    : file_(Replaceable(flag, path)) {}

void ReportFile::Append(std::string_view text) {
  unwritten_ += text;
  if (unwritten_.size() >= kFlushBytes) Flush();
}

Status ReportFile::Finish() {
  Flush();
  try {
    if (status_.ok()) file_.Commit();
  } catch (const Error& error) {
    status_ = error.status();
  }
  return status_;
}

void ReportFile::Flush() {
  const Bytes::Piece piece = std::as_bytes(std::span(unwritten_));
  try {
    if (status_.ok()) file_.Write({&piece, 1});
  } catch (const Error& error) {
    status_ = error.status();
  }
  unwritten_.clear();
}

}  // namespace sluice::cli
