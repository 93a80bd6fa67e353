#include "client/cli/report_file.h"

#include <format>

namespace sluice::cli {
namespace {

constexpr std::size_t kFlushBytes = std::size_t{1} << 16;

}  // namespace

ReportFile::ReportFile(std::string_view flag, const std::filesystem::path& path) : file_(path) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
    throw Error(Reason::kBadOption, std::format("{} {} is a folder", flag, path.string()));
  }
}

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
