#include "client/cli/storage/shard.h"

#include <absl/strings/numbers.h>
#include <openssl/evp.h>

#include <array>
#include <format>
#include <span>
#include <vector>

#include "common/base/text.h"
#include "sluice/status.h"

namespace sluice::cli {

Shard Shard::Parse(std::string_view text) {
  const std::vector<std::string_view> parts = Split(text, '/');
  Shard shard;
  if (parts.size() != 2 || !absl::SimpleAtoi(parts[0], &shard.index) ||
      !absl::SimpleAtoi(parts[1], &shard.count) || shard.count == 0) {
    throw Error(Reason::kBadOption,
                std::format("--shard {} is not I/N, such as 0/8", Quoted(text)));
  }
  if (shard.index >= shard.count) {
    throw Error(Reason::kBadOption,
                std::format("--shard {}/{}: shards are counted from 0, so the last is {}/{}",
                            shard.index, shard.count, shard.count - 1, shard.count));
  }
  return shard;
}

bool Shard::Takes(const std::filesystem::path& relative) const {
  if (count == 1) return true;
  // A CRC would deal names that differ in a few digits unevenly.
  static const EVP_MD* const sha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  const std::string& name = relative.native();
  if (EVP_Digest(name.data(), name.size(), digest.data(), nullptr, sha256, nullptr) != 1)
    throw Error(Reason::kInternal, "OpenSSL has no SHA-256");
  std::uint64_t hash = 0;
  for (const unsigned char byte : std::span(digest).first<sizeof hash>()) hash = hash << 8 | byte;
  return hash % count == index;
}

}  // namespace sluice::cli
