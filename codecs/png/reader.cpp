// Calls libpng itself: OpenCV widens grey with alpha to four channels, drops a grey picture's
// transparency, and leaves the cause of a failure on stderr.

#include <png.h>

#include <cmath>
#include <cstring>
#include <new>

#include "codecs/codec_table.h"
#include "codecs/metadata/exif.h"
#include "codecs/png/chunks.h"
#include "codecs/support/file_view.h"
#include "codecs/support/pixels.h"

namespace sluice::codecs {
namespace {

// libpng keeps all its state in its structs, so an exception may unwind through it.
[[noreturn]] void ThrowDamage(png_structp /*png*/, const char* message) {
  throw Corrupt(formats::kPng, message);
}

class PngReader {
 public:
  explicit PngReader(std::span<const std::byte> file)
      : file_(file, formats::kPng),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, ThrowDamage, NoteWarning)),
        info_(png_create_info_struct(png_)) {
    if (info_ == nullptr) {
      png_destroy_read_struct(&png_, nullptr, nullptr);
      throw std::bad_alloc();
    }
    png_set_read_fn(png_, this, Read);
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_option(png_, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
  }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  // Spares inflating profiles and text. tRNS is still read.
  void SkipMetadata() {
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    wants_xmp_ = false;
  }

  Shape ReadHeader() {
    png_read_info(png_, info_);
    const int colour_type = png_get_color_type(png_, info_);
    const bool alpha =
        (colour_type & PNG_COLOR_MASK_ALPHA) != 0 || png_get_valid(png_, info_, PNG_INFO_tRNS) != 0;
    const int colours = (colour_type & PNG_COLOR_MASK_COLOR) != 0 ? 3 : 1;
    return CheckedShape(formats::kPng, png_get_image_width(png_, info_),
                        png_get_image_height(png_, info_), colours + (alpha ? 1 : 0),
                        png_get_bit_depth(png_, info_) == 16 ? SampleType::kU16 : SampleType::kU8);
  }

  void ReadPixels(ImageView pixels, const Cancelled& cancelled) {
    png_set_expand(png_);
    if (std::endian::native == std::endian::little) png_set_swap(png_);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    const std::size_t row_bytes = pixels.shape.row_bytes();
    if (png_get_rowbytes(png_, info_) != row_bytes) {
      throw Corrupt(formats::kPng, "its transparency does not fit its colour type");
    }
    for (int pass = 0; pass < passes; ++pass) {
      for (int y = 0; y < pixels.shape.height; ++y) {
        ThrowIfCancelled(cancelled);
        png_read_row(png_, reinterpret_cast<png_bytep>(pixels.data + y * row_bytes), nullptr);
      }
    }
    png_read_end(png_, info_);
  }

  // Call it after ReadPixels, as metadata may follow the pixels.
  [[nodiscard]] Decoded ReadMetadata(std::span<const std::byte> file) const {
    Decoded decoded{.metadata = {.exif = PngExif(file),
                                 .icc = Profile(),
                                 .xmp = Xmp(),
                                 .lossless = true,
                                 .resolution = Density()}};
    PngChunks chunks = ReadPngChunks(file, decoded.warnings);
    if (decoded.metadata.icc.empty()) {
      if (refused_profile_) {
        decoded.warnings.emplace_back("the ICC profile is not valid for this PNG and was dropped");
      }
      chunks.unlike_srgb |= HasUnusualGamma() || HasUnusualPrimaries();
    }
    decoded.metadata.native = std::make_shared<PngChunks>(std::move(chunks));
    return decoded;
  }

 private:
  static void Read(png_structp png, png_bytep out, std::size_t count) {
    auto& reader = *static_cast<PngReader*>(png_get_io_ptr(png));
    const std::string_view bytes = reader.file_.Bytes(reader.position_, count);
    std::memcpy(out, bytes.data(), count);
    reader.position_ += count;
    if ((png_get_io_state(png) & PNG_IO_CHUNK_HDR) != 0) reader.BeforeChunk(bytes.substr(4));
  }

  // libpng would keep a thousand texts, each inflated to 8 MB. Only the first XMP needs that.
  void BeforeChunk(std::string_view name) {
    if (name != "tEXt" && name != "zTXt" && name != "iTXt") return;
    const bool keep = wants_xmp_ && file_.HasAt(position_, kPngXmpKey);
    if (keep) wants_xmp_ = false;
    png_set_keep_unknown_chunks(png_, keep ? PNG_HANDLE_CHUNK_AS_DEFAULT : PNG_HANDLE_CHUNK_NEVER,
                                reinterpret_cast<png_const_bytep>(std::string(name).c_str()), 1);
  }

  static void NoteWarning(png_structp png, const char* message) {
    auto& reader = *static_cast<PngReader*>(png_get_error_ptr(png));
    reader.refused_profile_ |= std::string_view(message).starts_with("iCCP");
  }

  [[nodiscard]] std::vector<std::uint8_t> Profile() const {
    png_charp name = nullptr;
    int compression = 0;
    png_bytep data = nullptr;
    png_uint_32 size = 0;
    png_get_iCCP(png_, info_, &name, &compression, &data, &size);
    return {data, data + size};
  }

  [[nodiscard]] std::vector<std::uint8_t> Xmp() const {
    png_textp texts = nullptr;
    return AsBytes(png_get_text(png_, info_, &texts, nullptr) > 0 ? texts->text : "");
  }

  // Viewers take a file that names no gamma as sRGB.
  [[nodiscard]] bool HasUnusualGamma() const {
    double gamma = 0;
    return png_get_gAMA(png_, info_, &gamma) != 0 && std::abs(gamma - 1 / 2.2) > 0.01;
  }

  // Green is where the common colour spaces differ most.
  [[nodiscard]] bool HasUnusualPrimaries() const {
    double x = 0;
    double y = 0;
    return png_get_cHRM(png_, info_, nullptr, nullptr, nullptr, nullptr, &x, &y, nullptr,
                        nullptr) != 0 &&
           std::hypot(x - 0.3, y - 0.6) > 0.01;
  }

  [[nodiscard]] Resolution Density() const {
    png_uint_32 x = 0;
    png_uint_32 y = 0;
    int unit = 0;
    png_get_pHYs(png_, info_, &x, &y, &unit);
    return unit == PNG_RESOLUTION_METER ? Resolution::PerMetre(x, y)
                                        : Resolution{1.0 * x, 1.0 * y, false};
  }

  FileView file_;
  std::size_t position_ = 0;
  bool wants_xmp_ = true;
  bool refused_profile_ = false;
  png_structp png_;
  png_infop info_;
};

FileInfo ProbePng(std::span<const std::byte> file, const ProbeOptions& /*options*/) {
  PngReader reader(file);
  reader.SkipMetadata();
  return OnePage(reader.ReadHeader(), ExifOrientation(PngExif(file)));
}

Decoded DecodePng(std::span<const std::byte> file, ImageView pixels, const Cancelled& cancelled) {
  PngReader reader(file);
  CheckBuffer(pixels, reader.ReadHeader());
  reader.ReadPixels(pixels, cancelled);
  return reader.ReadMetadata(file);
}

}  // namespace

const FormatReader kPngReader{ProbePng, DecodeOnlyPage<DecodePng>};

}  // namespace sluice::codecs
