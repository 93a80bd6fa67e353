#include "proto/credentials.h"

#include <openssl/crypto.h>

#include <algorithm>
#include <format>

#include "common/base/small_file.h"
#include "common/base/text.h"
#include "sluice/status.h"

namespace sluice::wire {
namespace {

constexpr std::size_t kMaxTokenBytes = 4096;  // Half of gRPC's limit on a call's metadata.

[[noreturn]] void RefuseFile(const std::string& path, std::string_view cause) {
  throw Error(Reason::kBadOption, std::format("cannot use {}: {}", Printable(path), cause));
}

std::string ReadSecret(const std::string& path) {
  try {
    return std::string(WithoutByteOrderMark(ReadSmallFile(path)));
  } catch (const Error& error) {
    RefuseFile(path, error.what());
  }
}

}  // namespace

void StartOpenssl() { OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr); }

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

}  // namespace sluice::wire
