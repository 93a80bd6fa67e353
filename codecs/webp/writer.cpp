#include <webp/encode.h>
#include <webp/mux.h>

#include <algorithm>
#include <format>
#include <limits>
#include <memory>
#include <new>

#include "codecs/codec_table.h"
#include "codecs/support/animation.h"
#include "codecs/support/pixels.h"
#include "sluice/status.h"

namespace sluice::codecs {
namespace {

// Bytes that libwebp has allocated.
struct WebpBytes : WebPData {
  WebpBytes() : WebPData{} {}
  WebpBytes(const WebpBytes&) = delete;
  WebpBytes& operator=(const WebpBytes&) = delete;
  ~WebpBytes() { WebPDataClear(this); }
};

class WebpPicture : public WebPPicture {
 public:
  WebpPicture(ImageView pixels, bool as_argb, const Control& control)
      : WebPPicture{}, control_(control) {
    WebPPictureInit(this);
    use_argb = as_argb ? 1 : 0;
    width = pixels.shape.width;
    height = pixels.shape.height;
    user_data = this;
    progress_hook = [](int /*percent*/, const WebPPicture* picture) {
      const Control& asked = static_cast<const WebpPicture*>(picture->user_data)->control_;
      return asked.cancelled && asked.cancelled() ? 0 : 1;
    };
    std::vector<std::byte> widened;
    pixels = WidenToRgb(pixels, widened);
    const auto import = HasAlpha(pixels.shape) ? WebPPictureImportRGBA : WebPPictureImportRGB;
    if (import(this, reinterpret_cast<const std::uint8_t*>(pixels.data),
               static_cast<int>(pixels.shape.row_bytes())) == 0) {
      throw std::bad_alloc();
    }
  }
  WebpPicture(const WebpPicture&) = delete;
  WebpPicture& operator=(const WebpPicture&) = delete;
  ~WebpPicture() { WebPPictureFree(this); }

  // Takes what a function that encodes it has returned.
  void Check(int succeeded) const {
    if (succeeded != 0) return;
    ThrowIfCancelled(control_);
    if (error_code == VP8_ENC_ERROR_OUT_OF_MEMORY) throw std::bad_alloc();
    throw Error(Reason::kInternal, std::format("libwebp could not write the WebP: error {}",
                                               static_cast<int>(error_code)));
  }

 private:
  const Control& control_;
};

WebPConfig WebpConfigFor(const Page& page, const EncodeOptions& options) {
  constexpr int kLosslessEffort = 70;
  const bool lossless = !options.quality && page.metadata.lossless;
  WebPConfig config;
  WebPConfigPreset(
      &config, WEBP_PRESET_DEFAULT,
      static_cast<float>(lossless ? kLosslessEffort : options.quality.value_or(kDefaultQuality)));
  config.lossless = lossless ? 1 : 0;
  return config;
}

void WriteStillWebp(const Page& page, const WebPConfig& config, const Control& control,
                    WebpBytes& file) {
  WebpPicture picture(page.pixels, config.lossless != 0, control);
  WebPMemoryWriter writer;
  WebPMemoryWriterInit(&writer);
  picture.writer = WebPMemoryWrite;
  picture.custom_ptr = &writer;
  const int succeeded = WebPEncode(&config, &picture);
  file.bytes = writer.mem;
  file.size = writer.size;
  picture.Check(succeeded);
}

void WriteWebpFrames(std::span<const Page> pages, const WebPConfig& config, const Control& control,
                     WebpBytes& file) {
  const std::vector<std::int64_t> starts = FrameStarts(pages);
  constexpr std::int64_t kLongestFrame = (1 << 24) - 1;
  const auto too_long = [](std::int64_t start, std::int64_t end) {
    return end - start > kLongestFrame || end > std::numeric_limits<int>::max();
  };
  if (std::ranges::adjacent_find(starts, too_long) != starts.end()) {
    throw Error(Reason::kFormatCannotHold, "WebP cannot hold so long an animation");
  }
  WebPAnimEncoderOptions settings;
  WebPAnimEncoderOptionsInit(&settings);
  settings.anim_params = {
      .bgcolor = 0,
      .loop_count = static_cast<int>(std::min(TimingOf(pages.front()).plays, 65535U))};
  const Shape& shape = pages.front().pixels.shape;
  const std::unique_ptr<WebPAnimEncoder, decltype(&WebPAnimEncoderDelete)> encoder(
      WebPAnimEncoderNew(shape.width, shape.height, &settings), WebPAnimEncoderDelete);
  if (!encoder) throw std::bad_alloc();
  for (std::size_t i = 0; i < pages.size(); ++i) {
    ThrowIfCancelled(control);
    WebpPicture picture(pages[i].pixels, /*as_argb=*/true, control);
    picture.Check(
        WebPAnimEncoderAdd(encoder.get(), &picture, static_cast<int>(starts[i]), &config));
  }
  if (WebPAnimEncoderAdd(encoder.get(), nullptr, static_cast<int>(starts.back()), nullptr) == 0 ||
      WebPAnimEncoderAssemble(encoder.get(), &file) == 0) {
    throw Error(Reason::kInternal, std::format("libwebp could not write the WebP: {}",
                                               WebPAnimEncoderGetError(encoder.get())));
  }
}

std::vector<std::uint8_t> WithWebpMetadata(const WebPData& bare, const Metadata& metadata) {
  const std::unique_ptr<WebPMux, decltype(&WebPMuxDelete)> mux(WebPMuxCreate(&bare, 0),
                                                               WebPMuxDelete);
  const auto add = [&](const char* name, const std::vector<std::uint8_t>& block) {
    const WebPData data{block.data(), block.size()};
    return block.empty() || WebPMuxSetChunk(mux.get(), name, &data, 0) == WEBP_MUX_OK;
  };
  WebpBytes file;
  if (!mux || !add("EXIF", metadata.exif) || !add("XMP ", metadata.xmp) ||
      !add("ICCP", metadata.icc) || WebPMuxAssemble(mux.get(), &file) != WEBP_MUX_OK) {
    throw Error(Reason::kInternal, "libwebp could not add the WebP's metadata");
  }
  return {file.bytes, file.bytes + file.size};
}

Encoded EncodeWebp(std::span<const Page> pages, const EncodeOptions& options,
                   const Control& control) {
  const Page& page = pages.front();
  WebpBytes bare;
  if (const WebPConfig config = WebpConfigFor(page, options); pages.size() == 1) {
    WriteStillWebp(page, config, control, bare);
  } else {
    WriteWebpFrames(pages, config, control, bare);
  }
  Encoded encoded{WithWebpMetadata(bare, page.metadata)};
  // Grey has become RGB, and libwebp leaves out an alpha that is opaque all over.
  encoded.shape = kWebpReader.probe(encoded.file(), {}).pages.front().shape;
  return encoded;
}

}  // namespace

const FormatWriter kWebpWriter{EncodeWebp};

}  // namespace sluice::codecs
