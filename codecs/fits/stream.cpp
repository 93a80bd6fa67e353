#include "codecs/fits/stream.h"

#include <algorithm>
#include <format>
#include <new>
#include <utility>

#include "codecs/codec.h"
#include "codecs/fits/card.h"
#include "codecs/support/file_view.h"
#include "common/base/arithmetic.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {
namespace {

constexpr std::string_view kGzipStart = "\x1f\x8b";
constexpr std::size_t kGzipPieceBytes = 1 << 20;

}  // namespace

Gunzip::Gunzip(std::string_view data) : rest_(data) {
  constexpr int kGzipOrZlibHeader = 32;
  if (inflateInit2(&zlib_, MAX_WBITS + kGzipOrZlibHeader) != Z_OK) throw std::bad_alloc();
}

Gunzip::~Gunzip() { inflateEnd(&zlib_); }

std::string_view Gunzip::Take(std::size_t count, const Control& control) {
  // The buffer grows with what is found, and not with what a header promises.
  std::size_t filled = 0;
  while (filled < count && !ended_) {
    ThrowIfCancelled(control);
    const std::size_t piece = std::min(count - filled, kGzipPieceBytes);
    taken_.resize(std::max(taken_.size(), filled + piece));
    const std::size_t made = Inflate(std::span(taken_).subspan(filled, piece));
    filled += made;
    if (made == 0 && rest_.empty()) break;
  }
  return std::string_view(taken_).substr(0, filled);
}

std::size_t Gunzip::Inflate(std::span<char> out) {
  const std::size_t offered = std::min(rest_.size(), kGzipPieceBytes);
  zlib_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(rest_.data()));
  zlib_.avail_in = offered;
  zlib_.next_out = reinterpret_cast<Bytef*>(out.data());
  zlib_.avail_out = out.size();
  const int status = inflate(&zlib_, Z_NO_FLUSH);
  rest_.remove_prefix(offered - zlib_.avail_in);
  if (status == Z_MEM_ERROR) throw std::bad_alloc();
  if (status == Z_STREAM_END) {
    ended_ = !rest_.starts_with(kGzipStart);
    inflateReset(&zlib_);
  } else if (status != Z_OK && status != Z_BUF_ERROR) {
    throw Corrupt(formats::kFits, "its gzip data is damaged");
  }
  return out.size() - zlib_.avail_out;
}

bool IsGzippedFits(std::span<const std::byte> file) {
  if (!AsText(file).starts_with(kGzipStart)) return false;
  try {
    Gunzip gzip(AsText(file));
    const std::string_view start = gzip.Take(kSignatureBytes);
    return FormatOfContent(std::as_bytes(std::span(start))) == &formats::kFits;
  } catch (const Error&) {
    return false;
  }
}

FitsStream::FitsStream(std::span<const std::byte> file, Control control)
    : file_(AsText(file)), control_(std::move(control)) {
  if (file_.starts_with(kGzipStart)) gzip_.emplace(file_);
}

std::string_view FitsStream::TakeUpTo(std::size_t count) {
  ThrowIfCancelled(control_);
  const std::string_view bytes =
      gzip_ ? gzip_->Take(count, control_) : file_.substr(position_, count);
  position_ += bytes.size();
  return bytes;
}

std::string_view FitsStream::Take(std::size_t count) {
  const std::string_view bytes = TakeUpTo(count);
  if (bytes.size() < count) throw CutShort(formats::kFits);
  return bytes;
}

void FitsStream::Skip(std::size_t count) {
  if (gzip_ && position_ + count > MostSkipped()) {
    throw Error(Reason::kTooLarge,
                std::format("the gzipped FITS file has over {} MiB to pass over; unpack it first",
                            MostSkipped() >> 20));
  }
  Discard(count);
}

void FitsStream::SkipPadding() { Discard(RoundUp(position_, kFitsBlockBytes) - position_); }

void FitsStream::Require(std::size_t count) const {
  constexpr std::size_t kBestDeflateRatio = 1032;
  if (position_ + count > file_.size() * (gzip_ ? kBestDeflateRatio : 1)) {
    throw CutShort(formats::kFits);
  }
}

bool FitsStream::MayHold(std::size_t count) const {
  return count <= std::max<std::size_t>(8 << 20, file_.size());
}

void FitsStream::Finish(std::size_t image_bytes, Warnings& warnings) {
  if (!gzip_) return;
  Discard(MostSkipped() + 8 * image_bytes);
  if (gzip_ && gzip_->ended()) return;
  warnings.emplace_back(
      "the image was not checked against its gzip checksum: what follows the image is cut short, "
      "or far larger than it");
}

std::size_t FitsStream::MostSkipped() const { return (32 << 20) + 16 * file_.size(); }

void FitsStream::Discard(std::size_t count) {
  while (count > 0) {
    const std::size_t taken = TakeUpTo(std::min(count, kGzipPieceBytes)).size();
    if (taken == 0) return;
    count -= taken;
  }
}

}  // namespace sluice::codecs
