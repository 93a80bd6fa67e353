#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

struct inflate_state;

// Decompresses zlib streams, and checks their checksums.
namespace sluice::codecs {

// Nothing where the stream is damaged, or holds more than about `most_bytes`.
std::optional<std::string> Inflate(std::string_view stream, std::size_t most_bytes);

// Fills `out`, and returns false where the stream is damaged or too short. It may hold several
// times as much, as a TIFF's last strip can.
bool InflateInto(std::span<const std::byte> stream, std::span<std::byte> out);

// Borrows a stream that lies in pieces, and gives its bytes a part at a time.
class StreamInflater {
 public:
  explicit StreamInflater(std::span<const std::string_view> pieces);
  ~StreamInflater();

  // False where the stream is damaged, or ends sooner.
  bool Read(std::span<std::uint8_t> out);
  // Whether it ends here, with the right checksum.
  bool Ends();

 private:
  // Returns how many bytes it left unfilled.
  std::size_t Fill(std::span<std::uint8_t> out);

  std::span<const std::string_view> pieces_;
  std::unique_ptr<inflate_state> state_;
  bool damaged_ = false;
};

}  // namespace sluice::codecs
