#include "client/cli/storage/tar/gunzip_stream.h"

#include <algorithm>
#include <format>
#include <new>
#include <utility>
#include <vector>

#include "client/cli/gzip.h"

namespace sluice::cli {
namespace {

class GunzipStream final : public InputStream {
 public:
  explicit GunzipStream(std::unique_ptr<InputStream> inner)
      : inner_(std::move(inner)), rest_(inner_->Next()) {
    if (!IsGzip(AsText(rest_))) return;
    constexpr int kGzipWindow = 16 + MAX_WBITS;
    buffer_.resize(256 << 10);
    if (inflateInit2(&zlib_, kGzipWindow) != Z_OK) throw std::bad_alloc();
  }
  GunzipStream(const GunzipStream&) = delete;
  GunzipStream& operator=(const GunzipStream&) = delete;
  ~GunzipStream() override { inflateEnd(&zlib_); }

  std::span<const std::byte> Next() override {
    if (buffer_.empty()) return rest_.empty() ? inner_->Next() : std::exchange(rest_, {});
    for (;;) {
      if (rest_.empty()) rest_ = inner_->Next();
      if (ended_ && rest_.empty()) return {};
      if (ended_) {  // Zeros may pad the file, and another gzip file may follow.
        rest_ = {std::ranges::find_if(rest_, [](std::byte it) { return it != std::byte{0}; }),
                 rest_.end()};
        if (rest_.empty()) continue;
        inflateReset(&zlib_);
      }
      if (const std::size_t count = Inflate(); count > 0) return std::span(buffer_).first(count);
    }
  }

 private:
  std::size_t Inflate() {
    zlib_.next_in = reinterpret_cast<Bytef*>(const_cast<std::byte*>(rest_.data()));
    zlib_.avail_in = rest_.size();
    zlib_.next_out = reinterpret_cast<Bytef*>(buffer_.data());
    zlib_.avail_out = buffer_.size();
    const int status = inflate(&zlib_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) {
      throw FileError(FileFault::kUnreadable,
                      std::format("it is damaged: gzip: {}",
                                  zlib_.msg != nullptr ? zlib_.msg : "it is cut short"));
    }
    ended_ = status == Z_STREAM_END;
    rest_ = rest_.last(zlib_.avail_in);
    return buffer_.size() - zlib_.avail_out;
  }

  const std::unique_ptr<InputStream> inner_;
  std::span<const std::byte> rest_;  // Of what that gave last.
  std::vector<std::byte> buffer_;    // Empty where the bytes are plain.
  z_stream zlib_{};
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<InputStream> Gunzipped(std::unique_ptr<InputStream> stream) {
  return std::make_unique<GunzipStream>(std::move(stream));
}

}  // namespace sluice::cli
