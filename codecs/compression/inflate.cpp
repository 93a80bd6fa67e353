#include "codecs/compression/inflate.h"

#include <isa-l/igzip_lib.h>
#include <libdeflate.h>

#include <cstring>
#include <memory>
#include <new>

#include "codecs/support/file_view.h"

namespace sluice::codecs {
namespace {

libdeflate_result InflateWhole(std::string_view stream, void* out, std::size_t& size) {
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (inflater == nullptr) throw std::bad_alloc();
  return libdeflate_zlib_decompress(inflater.get(), stream.data(), stream.size(), out, size, &size);
}

}  // namespace

std::optional<std::string> Inflate(std::string_view stream, std::size_t most_bytes) {
  for (std::size_t room = 8 << 10; room / 2 < most_bytes; room *= 2) {
    std::string bytes(room, '\0');
    std::size_t size = room;
    const libdeflate_result result = InflateWhole(stream, bytes.data(), size);
    if (result == LIBDEFLATE_SUCCESS) return bytes.substr(0, size);
    if (result != LIBDEFLATE_INSUFFICIENT_SPACE) break;
  }
  return std::nullopt;
}

bool InflateInto(std::span<const std::byte> stream, std::span<std::byte> out) {
  std::size_t size = out.size();
  const libdeflate_result result = InflateWhole(AsText(stream), out.data(), size);
  if (result != LIBDEFLATE_INSUFFICIENT_SPACE) {
    return result == LIBDEFLATE_SUCCESS && size == out.size();
  }
  // libdeflate has then neither filled `out` nor reached the checksum.
  const std::optional<std::string> all = Inflate(AsText(stream), 2 * out.size() + (16 << 20));
  if (all) std::memcpy(out.data(), all->data(), out.size());
  return all.has_value();
}

StreamInflater::StreamInflater(std::span<const std::string_view> pieces)
    : pieces_(pieces), state_(std::make_unique_for_overwrite<inflate_state>()) {
  isal_inflate_init(state_.get());
  state_->crc_flag = ISAL_ZLIB;
}

StreamInflater::~StreamInflater() = default;

std::size_t StreamInflater::Fill(std::span<std::uint8_t> out) {
  inflate_state& state = *state_;
  state.next_out = out.data();
  state.avail_out = out.size();
  while (!damaged_) {
    damaged_ = isal_inflate(&state) != ISAL_DECOMP_OK;
    if (state.avail_out == 0 || state.block_state == ISAL_BLOCK_FINISH) break;
    damaged_ |= state.avail_in > 0 || pieces_.empty();
    if (damaged_) break;
    const std::span piece = pieces_.front();
    state.next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(piece.data()));
    state.avail_in = piece.size();
    pieces_ = pieces_.subspan(1);
  }
  return state.avail_out;
}

bool StreamInflater::Read(std::span<std::uint8_t> out) { return Fill(out) == 0 && !damaged_; }

bool StreamInflater::Ends() {
  std::uint8_t more = 0;
  return Fill({&more, 1}) == 1 && !damaged_;
}

}  // namespace sluice::codecs
