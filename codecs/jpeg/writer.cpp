#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>
#include <new>

// jerror.h depends on the configuration that jpeglib.h brings.
#include <jpeglib.h>

#include <jerror.h>

#include "codecs/codec_table.h"
#include "codecs/jpeg/libjpeg_tables.h"
#include "codecs/jpeg/segments.h"
#include "codecs/jpeg/writer.h"
#include "codecs/support/pixels.h"
#include "sluice/status.h"

namespace sluice::codecs {
namespace {

[[noreturn]] void ThrowJpegFailure(j_common_ptr jpeg) {
  if (jpeg->err->msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
  std::array<char, JMSG_LENGTH_MAX> message{};
  jpeg->err->format_message(jpeg, message.data());
  throw Error(Reason::kInternal,
              std::string("libjpeg could not write the JPEG: ") + message.data());
}

// Collects the file. libjpeg's own destination in memory would leak its buffer on an error.
struct JpegSink : jpeg_destination_mgr {
  std::vector<std::uint8_t> file;

  static boolean Grow(j_compress_ptr jpeg) {
    constexpr std::size_t kStepBytes = 64 << 10;
    auto& sink = *static_cast<JpegSink*>(jpeg->dest);
    sink.file.resize(sink.file.size() + kStepBytes);
    sink.next_output_byte = &sink.file[sink.file.size() - kStepBytes];
    sink.free_in_buffer = kStepBytes;
    return TRUE;
  }
};

J_COLOR_SPACE ColourSpace(int channels) {
  if (channels == 3) return JCS_RGB;
  return channels == 1 ? JCS_GRAYSCALE : JCS_CMYK;
}

struct JpegCompressor {
  JpegCompressor(int channels, int quality) {
    jpeg.err = jpeg_std_error(&errors);
    errors.error_exit = ThrowJpegFailure;
    jpeg_create_compress(&jpeg);
    jpeg.input_components = channels;
    jpeg.in_color_space = ColourSpace(channels);
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, quality, TRUE);
  }

  jpeg_error_mgr errors{};
  jpeg_compress_struct jpeg{};
  std::unique_ptr<jpeg_compress_struct, void (*)(j_compress_ptr)> cleanup{&jpeg,
                                                                          jpeg_destroy_compress};
};

Encoded EncodeJpeg(std::span<const Page> pages, const EncodeOptions& options,
                   const Control& control) {
  const ImageView pixels = pages.front().pixels;
  const Metadata& metadata = pages.front().metadata;
  const Shape& shape = pixels.shape;
  JpegSink sink{{.init_destination = [](j_compress_ptr jpeg) { JpegSink::Grow(jpeg); },
                 .empty_output_buffer = JpegSink::Grow,
                 .term_destination = [](j_compress_ptr /*jpeg*/) {}}};
  JpegCompressor compressor(shape.channels, options.quality.value_or(kDefaultQuality));
  jpeg_compress_struct& jpeg = compressor.jpeg;
  jpeg.dest = &sink;
  jpeg.image_width = shape.width;
  jpeg.image_height = shape.height;
  if (shape.channels == 3) {
    jpeg.comp_info[0].h_samp_factor = options.subsampling == Subsampling::k444 ? 1 : 2;
    jpeg.comp_info[0].v_samp_factor = options.subsampling == Subsampling::k420 ? 2 : 1;
  }
  if (shape.channels == 4) {
    // libjpeg marks CMYK as Adobe's, which is inverted: 255 is no ink.
    std::transform(pixels.data, pixels.data + shape.bytes(), pixels.data, std::bit_not());
    if (metadata.resolution) jpeg.write_JFIF_header = TRUE;
  }
  if (options.progressive) jpeg_simple_progression(&jpeg);

  jpeg_start_compress(&jpeg, TRUE);
  for (int y = 0; y < shape.height; ++y) {
    ThrowIfCancelled(control);
    auto* row = reinterpret_cast<JSAMPLE*>(pixels.data + y * shape.row_bytes());
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_compress(&jpeg);
  sink.file.resize(sink.file.size() - sink.free_in_buffer);
  InsertJpegMetadata(metadata, sink.file);
  return {std::move(sink.file), shape};
}

}  // namespace

const FormatWriter kJpegWriter{EncodeJpeg};

JpegTables JpegTablesFor(int quality) {
  const JpegCompressor compressor(3, quality);
  JpegTables tables{{}, ScanCodesOf(compressor.jpeg)};
  for (std::size_t i = 0; i < tables.steps.size(); ++i) {
    std::ranges::copy(compressor.jpeg.quant_tbl_ptrs[i]->quantval, tables.steps.at(i).begin());
  }
  return tables;
}

}  // namespace sluice::codecs
