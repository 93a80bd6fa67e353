#include "common/base/small_file.h"

#include <cerrno>
#include <fstream>
#include <ranges>
#include <system_error>

#include "sluice/status.h"

namespace sluice {
namespace {

// Enough for the most taps that a kernel may have, at full precision.
constexpr std::size_t kMaxSmallFileBytes = 32 << 20;

}  // namespace

std::string ReadStream(std::istream& in, std::size_t most) {
  std::string text;
  std::string block(std::size_t{1} << 16, '\0');
  while (in && text.size() <= most) {
    in.read(block.data(), std::ssize(block));
    text.append(block, 0, static_cast<std::size_t>(in.gcount()));
  }
  return text;
}

std::string ReadSmallFile(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text = ReadStream(file, kMaxSmallFileBytes);
  if (file) throw Error(Reason::kBadStep, "it is larger than 32 MiB");
  if (!file.eof()) throw Error(Reason::kBadStep, std::generic_category().message(errno));
  return text;
}

std::string_view WithoutByteOrderMark(std::string_view text) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

void ForEachLine(std::string_view text,
                 const std::function<void(int number, std::string_view line)>& visit) {
  const auto has = [&](char letter) { return text.find(letter) != std::string_view::npos; };
  if (has('\0')) throw Error(Reason::kBadStep, "it is not plain text; save it as UTF-8");
  int number = 0;
  for (const auto line : std::views::split(WithoutByteOrderMark(text), has('\n') ? '\n' : '\r')) {
    visit(++number, {line.begin(), line.end()});
  }
}

}  // namespace sluice
