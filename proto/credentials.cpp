#include "proto/credentials.h"

#include <algorithm>
#include <cerrno>
#include <format>
#include <fstream>
#include <system_error>

#include "common/text.h"
#include "sluice/status.h"

namespace sluice::wire {
namespace {

constexpr std::size_t kMaxSecretFileBytes = std::size_t{4} << 20;
constexpr std::size_t kMaxTokenBytes = 4096;  // Half of gRPC's limit on a call's metadata.

[[noreturn]] void RefuseFile(const std::string& path, std::string_view cause) {
  throw Error(Reason::kBadOption, std::format("cannot use {}: {}", Printable(path), cause));
}

std::string ReadSecret(const std::string& path) {
  std::string text(kMaxSecretFileBytes, '\0');
  std::ifstream file(path, std::ios::binary);
  if (file.read(text.data(), std::ssize(text))) RefuseFile(path, "it is too large");
  if (!file.eof()) RefuseFile(path, std::generic_category().message(errno));
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  const std::size_t start = text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  return text.substr(start, file.gcount() - start);
}

}  // namespace

std::string ReadPem(const std::string& path) {
  std::string text = ReadSecret(path);
  if (text.find("-----BEGIN ") == std::string::npos) RefuseFile(path, "it is not in PEM format");
  return text;
}

std::string ReadToken(const std::string& path) {
  std::string token(Trim(ReadSecret(path)));
  if (token.empty()) RefuseFile(path, "it holds no token");
  if (token.size() > kMaxTokenBytes ||
      !std::ranges::all_of(token, [](char letter) { return letter > ' ' && letter <= '~'; })) {
    RefuseFile(path, std::format("a token is one word of up to {} printable ASCII letters",
                                 kMaxTokenBytes));
  }
  return token;
}

bool IsUnixSocket(std::string_view address) {
  return address.starts_with("unix:") || address.starts_with("unix-abstract:");
}

bool IsLocal(std::string_view address) {
  if (IsUnixSocket(address)) return true;
  const std::string host = Lower(address.substr(0, address.rfind(':')));
  return host == "localhost" || host == "[::1]" ||
         (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos);
}

}  // namespace sluice::wire
