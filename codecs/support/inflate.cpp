#include "codecs/support/inflate.h"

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

}  // namespace sluice::codecs
