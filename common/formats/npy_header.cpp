#include "common/formats/npy_header.h"

#include <charconv>
#include <format>

#include "common/base/text.h"
#include "sluice/status.h"

namespace sluice {
namespace {

constexpr std::size_t kMaxNpyHeaderBytes = 1 << 16;

[[noreturn]] void RefuseHeader(std::string_view why) {
  throw Error(Reason::kCorruptFile, std::format("the .npy file is {}", why));
}

// Removes them from `rest`.
std::string_view TakeBytes(std::string_view& rest, std::size_t count) {
  if (count > rest.size()) RefuseHeader("cut short");
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

// A value of the header, which is a Python dict: all that follows `'key':`.
std::string_view AfterKey(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) {
    RefuseHeader(std::format("corrupt: its header lacks '{}'", key));
  }
  return Trim(header.substr(colon + 1));
}

// Without the first character, and up to one of `ends`.
std::string_view Enclosed(std::string_view text, const char* ends) {
  return text.empty() ? text : text.substr(1, text.find_first_of(ends, 1) - 1);
}

std::vector<std::int64_t> ParseSides(std::string_view tuple) {
  if (!tuple.starts_with('(')) RefuseHeader("corrupt: its shape is not a tuple");
  std::vector<std::int64_t> sides;
  for (const std::string_view part : Split(Enclosed(tuple, ")"), ',')) {
    const std::string_view side = Trim(part);
    if (side.empty()) continue;
    if (std::from_chars(side.begin(), side.end(), sides.emplace_back()).ec != std::errc()) {
      RefuseHeader("corrupt: its shape holds something other than a number");
    }
  }
  return sides;
}

}  // namespace

NpyHeader ParseNpyHeader(std::string_view file) {
  const char version = TakeBytes(file, 8)[6];
  std::uint32_t length = 0;
  TakeBytes(file, version == 1 ? 2 : 4).copy(reinterpret_cast<char*>(&length), sizeof length);
  const std::string_view header = TakeBytes(file, length);
  if (length > kMaxNpyHeaderBytes) {
    throw Error(Reason::kUnsupportedFile, ".npy with a header of over 64 KiB is not supported");
  }
  return {.dtype = Enclosed(AfterKey(header, "descr"), "'\""),
          .fortran = AfterKey(header, "fortran_order").starts_with("True"),
          .shape = ParseSides(AfterKey(header, "shape")),
          .rest = file};
}

}  // namespace sluice
