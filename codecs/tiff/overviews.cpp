#include "codecs/tiff/overviews.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <type_traits>

#include "codecs/tiff/tags.h"
#include "common/formats/typed_samples.h"
#include "common/plan/point_functions.h"

namespace sluice::codecs {
namespace {

// Halves pairs of rows. Most hold nothing to leave out, and take a loop that can be vectorised.
template <class Sample>
class RowHalver {
 public:
  RowHalver(const Page& page, const Shape& shape) : width_(shape.width), channels_(shape.channels) {
    const Metadata& metadata = page.metadata;
    const ChannelLayout layout = metadata.LayoutOf(shape);
    mask_ = layout.mask;
    weighted_ = layout.mask || (layout.alpha && !metadata.premultiplied &&
                                !metadata.NativeAs<TiffTags>().premultiplied);
    if (!metadata.nodata) return;
    const double nodata =
        IsWide(shape.type) ? metadata.exact_nodata.value_or(*metadata.nodata) : *metadata.nodata;
    has_nodata_ = !kWhole || NearestSample(shape.type, nodata) == nodata;
    if (has_nodata_) nodata_ = static_cast<Sample>(nodata);
  }

  void Halve(const Sample* upper, const Sample* lower, Sample* out) const {
    const std::size_t half = (width_ + 1) / 2;
    std::size_t done = 0;
    if (IsFull(upper) && IsFull(lower)) {
      done = width_ / 2;
      if (channels_ == 1) {
        Average(upper, lower, out, done, std::integral_constant<std::size_t, 1>());
      } else {
        Average(upper, lower, out, done, channels_);
      }
      // The mean of samples on either side of the no-data value may be that value.
      if (has_nodata_ && LacksSamples(out, done * channels_)) done = 0;
    }
    for (std::size_t x = done; x < half; ++x) {
      const std::size_t left = 2 * x * channels_;
      const std::size_t right = std::min(2 * x + 1, width_ - 1) * channels_;
      Weigh({upper + left, upper + right, lower + left, lower + right}, out + x * channels_);
    }
  }

 private:
  static constexpr bool kWhole = std::is_integral_v<Sample>;

  template <class Count>
  static void Average(const Sample* __restrict upper, const Sample* __restrict lower,
                      Sample* __restrict out, std::size_t pixels, Count channels) {
    using Sum =
        std::conditional_t<kWhole, std::conditional_t<sizeof(Sample) < 4, int, std::int64_t>,
                           double>;
    for (std::size_t x = 0; x < pixels; ++x) {
      for (std::size_t c = 0; c < channels; ++c) {
        const std::size_t at = 2 * x * channels + c;
        const Sum sum =
            static_cast<Sum>(upper[at]) + upper[at + channels] + lower[at] + lower[at + channels];
        if constexpr (kWhole) {
          out[x * channels + c] = static_cast<Sample>((sum + 2) >> 2);
        } else {
          out[x * channels + c] = static_cast<Sample>(sum / 4);
        }
      }
    }
  }

  [[nodiscard]] bool IsMissing(Sample sample) const {
    if constexpr (kWhole) {
      return has_nodata_ && sample == nodata_;
    } else if constexpr (std::is_same_v<Sample, float>) {
      return std::isnan(sample) || (has_nodata_ && point::IsNodata(sample, nodata_));
    } else {
      return std::isnan(static_cast<double>(sample)) || (has_nodata_ && sample == nodata_);
    }
  }

  [[nodiscard]] bool LacksSamples(const Sample* samples, std::size_t count) const {
    if (kWhole && !has_nodata_) return false;
    unsigned missing = 0;
    for (std::size_t i = 0; i < count; ++i) missing |= IsMissing(samples[i]) ? 1U : 0U;
    return missing != 0;
  }

  [[nodiscard]] bool IsFull(const Sample* row) const {
    return !weighted_ && !LacksSamples(row, width_ * channels_);
  }

  static Sample Rounded(double mean) {
    return static_cast<Sample>(kWhole ? std::floor(mean + 0.5) : mean);
  }

  void Weigh(const std::array<const Sample*, 4>& pixels, Sample* out) const {
    std::array<double, 4> weights{1, 1, 1, 1};
    const std::size_t last = channels_ - 1;
    if (weighted_) {
      double sum = 0;
      double most = 0;
      for (std::size_t i = 0; i < pixels.size(); ++i) {
        const double alpha = pixels[i][last];
        sum += weights[i] = alpha > 0 ? alpha : 0;
        most = std::max(most, weights[i]);
      }
      out[last] = Rounded(mask_ ? most : sum / 4);
    }
    for (std::size_t c = 0; c < (weighted_ ? last : channels_); ++c) {
      double sum = 0;
      double weight = 0;
      Sample any = pixels[0][c];
      for (std::size_t i = 0; i < pixels.size(); ++i) {
        if (weights[i] == 0 || IsMissing(pixels[i][c])) continue;
        any = pixels[i][c];
        sum += weights[i] * any;
        weight += weights[i];
      }
      const double mean = sum / weight;
      out[c] = std::isnan(mean) || IsMissing(Rounded(mean)) ? any : Rounded(mean);
    }
  }

  std::size_t width_;
  std::size_t channels_;
  bool mask_ = false;
  bool weighted_ = false;  // By the last channel.
  bool has_nodata_ = false;
  Sample nodata_{};
};

void PickEveryOtherPixel(ConstImageView in, ImageView out) {
  const std::size_t bytes = PixelBytes(in.shape);
  for (int y = 0; y < out.shape.height; ++y) {
    const std::byte* from = in.data + 2 * in.stride() * y;
    std::byte* to = out.data + out.stride() * y;
    for (int x = 0; x < out.shape.width; ++x) {
      if (bytes == 1) {
        to[x] = from[2 * bytes * x];
      } else {
        std::memcpy(to + bytes * x, from + 2 * bytes * x, bytes);
      }
    }
  }
}

}  // namespace

Shape HalvedShape(Shape shape, int halvings) {
  shape.width = ((shape.width - 1) >> halvings) + 1;
  shape.height = ((shape.height - 1) >> halvings) + 1;
  return shape;
}

void HalvePixels(const Page& page, ConstImageView in, ImageView out) {
  if (!page.metadata.palette.empty() || in.shape.type == SampleType::kBool)
    return PickEveryOtherPixel(in, out);
  WithAnySampleType(in.shape.type, [&]<class Sample>(Sample /*type*/) {
    const RowHalver<Sample> halver(page, in.shape);
    const auto row = [&](int y) {
      return reinterpret_cast<const Sample*>(in.data +
                                             std::min(y, in.shape.height - 1) * in.stride());
    };
    for (int y = 0; y < out.shape.height; ++y)
      halver.Halve(row(2 * y), row(2 * y + 1),
                   reinterpret_cast<Sample*>(out.data + y * out.stride()));
  });
}

}  // namespace sluice::codecs
