#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

// Decompresses zlib streams, and checks their checksums.
namespace sluice::codecs {

// Nothing where the stream is damaged, or holds more than about `most_bytes`.
std::optional<std::string> Inflate(std::string_view stream, std::size_t most_bytes);

// Fills `out`, and returns false where the stream is damaged or too short. It may hold several
// times as much, as a TIFF's last strip can.
bool InflateInto(std::span<const std::byte> stream, std::span<std::byte> out);

}  // namespace sluice::codecs
