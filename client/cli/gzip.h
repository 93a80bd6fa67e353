#pragma once

#include <zlib.h>

#include <algorithm>
#include <climits>
#include <cstddef>
#include <string>
#include <string_view>

namespace sluice::cli {

inline bool IsGzip(std::string_view start) { return start.starts_with("\x1f\x8b"); }

// As much of the first `most` bytes inside a gzip file as `start` holds.
inline std::string GunzipStart(std::string_view start, std::size_t most) {
  std::string inner(most, '\0');
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(start.data())),
                  .avail_in = static_cast<uInt>(std::min<std::size_t>(start.size(), UINT_MAX)),
                  .next_out = reinterpret_cast<Bytef*>(inner.data()),
                  .avail_out = static_cast<uInt>(most)};
  constexpr int kGzipWindow = 16 + MAX_WBITS;
  if (inflateInit2(&stream, kGzipWindow) == Z_OK) inflate(&stream, Z_SYNC_FLUSH);
  inner.resize(stream.total_out);
  inflateEnd(&stream);
  return inner;
}

}  // namespace sluice::cli
