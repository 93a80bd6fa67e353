#pragma once

#include <aws/s3/s3_client.h>

#include <cstdint>
#include <string_view>

#include "client/cli/storage/s3/endpoint.h"
#include "client/cli/storage/s3/store_options.h"

namespace sluice::cli {

// A larger object is read in ranges of this size, several at once.
constexpr std::uint64_t kPartBytes = 8 << 20;

inline aws_byte_cursor CursorOf(std::string_view text) {
  return aws_byte_cursor_from_array(text.data(), text.size());
}

inline std::string_view TextOf(aws_byte_cursor cursor) {
  return {reinterpret_cast<const char*>(cursor.ptr), cursor.len};
}

// The AWS Common Runtime's threads, credentials and client. They last as long as the process, as
// ending them would hold up every run for the resolver's thread.
struct Crt {
  // The first call starts them. Throws kBadOption, as where no credentials are found.
  static const Crt& Get(const StoreOptions& options);

  Endpoint endpoint;
  aws_credentials_provider* credentials = nullptr;
  aws_s3_client* client = nullptr;
};

}  // namespace sluice::cli
