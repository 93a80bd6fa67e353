#include "codecs/tiff/samples.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "codecs/tiff/nodata.h"
#include "common/plan/point_functions.h"

namespace sluice::codecs {
namespace {

static_assert(std::endian::native == std::endian::little);

// Adobe's float of 24 bits has a sign, 7 bits of exponent and 16 of fraction.
float Float24(std::uint32_t bits) {
  const int exponent = static_cast<int>(bits >> 16 & 127);
  const std::uint32_t fraction = bits & 0xFFFF;
  float magnitude = fraction == 0 ? INFINITY : NAN;
  if (exponent < 127) {
    magnitude = std::ldexp(static_cast<float>(fraction + (exponent > 0 ? 0x10000 : 0)),
                           std::max(exponent, 1) - 79);
  }
  return bits >> 23 != 0 ? -magnitude : magnitude;
}

// A sample of 4 or 8 bytes.
double WideSampleAt(const std::byte* in, const StoredSample& sample) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, in, sample.bytes);
  if (sample.kind == StoredSample::Kind::kFloat) return std::bit_cast<double>(bits);
  if (sample.kind == StoredSample::Kind::kUnsigned) return static_cast<double>(bits);
  const int spare = 64 - 8 * sample.bytes;
  return static_cast<double>(static_cast<std::int64_t>(bits << spare) >> spare);
}

}  // namespace

TiffSampleConverter::TiffSampleConverter(const TiffLayout& layout, std::optional<double> nodata)
    : bits_(layout.bits),
      sample_(layout.sample),
      nodata_(layout.sample.loses_digits() && layout.shape.type == SampleType::kF32
                  ? nodata
                  : std::nullopt) {}

bool TiffSampleConverter::only_copies() const {
  const StoredSample native = StoredSample::Native(sample_.DecodedType().value_or(SampleType::kU8));
  return native.kind == sample_.kind && 8 * native.bytes == bits_;
}

void TiffSampleConverter::Convert(const std::byte* in, std::size_t count, std::byte* out,
                                  std::size_t stride) {
  if (bits_ != 8 * sample_.bytes) in = Unpack(in, count);
  sample_.Convert(in, count, out, stride);
  if (nodata_) SeparateFromNodata(in, count, out, stride);
}

// Samples are packed from the highest bit, but libtiff has put those of 24 bits in the host's
// order.
const std::byte* TiffSampleConverter::Unpack(const std::byte* in, std::size_t count) {
  unpacked_.resize(count * sample_.bytes + sizeof(std::uint32_t));
  const int spare = 32 - bits_;
  std::uint64_t window = 0;
  int held = 0;
  for (std::size_t i = 0; i < count; ++i) {
    std::uint32_t value = 0;
    if (bits_ == 24) {
      std::memcpy(&value, in + 3 * i, 3);
    } else {
      for (; held < bits_; held += 8) window = window << 8 | std::to_integer<unsigned>(*in++);
      held -= bits_;
      value = static_cast<std::uint32_t>(window >> held) << spare >> spare;
    }
    if (sample_.kind == StoredSample::Kind::kSigned) {
      value = static_cast<std::int32_t>(value << spare) >> spare;
    } else if (sample_.kind == StoredSample::Kind::kFloat) {
      value = std::bit_cast<std::uint32_t>(Float24(value));
    }
    std::memcpy(&unpacked_[i * sample_.bytes], &value, sizeof value);
  }
  return unpacked_.data();
}

void TiffSampleConverter::SeparateFromNodata(const std::byte* in, std::size_t count, std::byte* out,
                                             std::size_t stride) const {
  const double nodata = nodata_.value_or(0);
  const float rounded = ToFloat(nodata);
  for (; count > 0; --count, in += sample_.bytes, out += stride) {
    float value = 0;
    std::memcpy(&value, out, sizeof value);
    if (IsWideNodata(WideSampleAt(in, sample_), nodata, sample_.kind)) {
      value = rounded;
    } else if (point::IsNodata(value, rounded)) {
      value = point::BesideNodata(rounded);
    }
    std::memcpy(out, &value, sizeof value);
  }
}

}  // namespace sluice::codecs
