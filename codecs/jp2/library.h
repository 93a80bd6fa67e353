#pragma once

#include <openjpeg.h>

#include <memory>
#include <new>
#include <string>

#include "common/base/shared_library.h"

// OpenJPEG codes the codestream alone, as it passes over most of the boxes around one.
namespace sluice::codecs {

struct Jp2Library : SharedLibrary {
  Jp2Library() : SharedLibrary(SLUICE_SONAME_OPENJP2, Reason::kInternal) {}

  SLUICE_IMPORT(opj_create_compress);
  SLUICE_IMPORT(opj_create_decompress);
  SLUICE_IMPORT(opj_decode);
  SLUICE_IMPORT(opj_destroy_codec);
  SLUICE_IMPORT(opj_end_compress);
  SLUICE_IMPORT(opj_end_decompress);
  SLUICE_IMPORT(opj_image_destroy);
  SLUICE_IMPORT(opj_image_tile_create);
  SLUICE_IMPORT(opj_read_header);
  SLUICE_IMPORT(opj_set_default_decoder_parameters);
  SLUICE_IMPORT(opj_set_default_encoder_parameters);
  SLUICE_IMPORT(opj_set_error_handler);
  SLUICE_IMPORT(opj_setup_decoder);
  SLUICE_IMPORT(opj_setup_encoder);
  SLUICE_IMPORT(opj_start_compress);
  SLUICE_IMPORT(opj_stream_create);
  SLUICE_IMPORT(opj_stream_destroy);
  SLUICE_IMPORT(opj_stream_set_read_function);
  SLUICE_IMPORT(opj_stream_set_seek_function);
  SLUICE_IMPORT(opj_stream_set_skip_function);
  SLUICE_IMPORT(opj_stream_set_user_data);
  SLUICE_IMPORT(opj_stream_set_user_data_length);
  SLUICE_IMPORT(opj_stream_set_write_function);
  SLUICE_IMPORT(opj_write_tile);
};

inline const Jp2Library& Jp2() {
  static const Jp2Library library;
  return library;
}

using Jp2Image = std::unique_ptr<opj_image_t, void (*)(opj_image_t*)>;

// A codec, its stream, and the first fault that it has reported.
struct Jp2Coder {
  Jp2Coder(bool reads, void* stream_data)
      : codec((reads ? Jp2().opj_create_decompress : Jp2().opj_create_compress)(OPJ_CODEC_J2K),
              Jp2().opj_destroy_codec),
        stream(Jp2().opj_stream_create(kBufferBytes, reads ? OPJ_TRUE : OPJ_FALSE),
               Jp2().opj_stream_destroy) {
    if (!codec || !stream) throw std::bad_alloc();
    Jp2().opj_stream_set_user_data(stream.get(), stream_data, nullptr);
    Jp2().opj_set_error_handler(
        codec.get(),
        [](const char* message, void* first) {
          std::string& text = *static_cast<std::string*>(first);
          if (text.empty()) text = message;
        },
        &fault);
  }
  Jp2Coder(const Jp2Coder&) = delete;
  Jp2Coder& operator=(const Jp2Coder&) = delete;

  static constexpr std::size_t kBufferBytes = 64 << 10;

  std::unique_ptr<opj_codec_t, void (*)(opj_codec_t*)> codec;
  std::unique_ptr<opj_stream_t, void (*)(opj_stream_t*)> stream;
  std::string fault;
};

}  // namespace sluice::codecs
