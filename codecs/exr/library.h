#pragma once

#include <openexr.h>

#include <functional>
#include <string>
#include <string_view>

#include "common/base/shared_library.h"

namespace sluice::codecs {

struct ExrLibrary : SharedLibrary {
  ExrLibrary() : SharedLibrary(SLUICE_SONAME_OPENEXRCORE, Reason::kInternal) {}

  SLUICE_IMPORT(exr_add_channel);
  SLUICE_IMPORT(exr_add_part);
  SLUICE_IMPORT(exr_decoding_choose_default_routines);
  SLUICE_IMPORT(exr_decoding_destroy);
  SLUICE_IMPORT(exr_decoding_initialize);
  SLUICE_IMPORT(exr_decoding_run);
  SLUICE_IMPORT(exr_encoding_choose_default_routines);
  SLUICE_IMPORT(exr_encoding_destroy);
  SLUICE_IMPORT(exr_encoding_initialize);
  SLUICE_IMPORT(exr_encoding_run);
  SLUICE_IMPORT(exr_finish);
  SLUICE_IMPORT(exr_get_data_window);
  SLUICE_IMPORT(exr_get_default_error_message);
  SLUICE_IMPORT(exr_get_scanlines_per_chunk);
  SLUICE_IMPORT(exr_get_storage);
  SLUICE_IMPORT(exr_get_tile_levels);
  SLUICE_IMPORT(exr_get_tile_sizes);
  SLUICE_IMPORT(exr_initialize_required_attr_simple);
  SLUICE_IMPORT(exr_read_scanline_chunk_info);
  SLUICE_IMPORT(exr_read_tile_chunk_info);
  SLUICE_IMPORT(exr_set_longname_support);
  SLUICE_IMPORT(exr_start_read);
  SLUICE_IMPORT(exr_start_write);
  SLUICE_IMPORT(exr_write_header);
  SLUICE_IMPORT(exr_write_scanline_chunk_info);
};

const ExrLibrary& Exr();

// The library's state for one file. Several threads may code its chunks at once.
class ExrContext {
 public:
  // Reads the headers of `file`, which it borrows.
  explicit ExrContext(std::string_view file);
  // For compressing chunks. What the library itself writes goes nowhere.
  ExrContext();
  ExrContext(const ExrContext&) = delete;
  ExrContext& operator=(const ExrContext&) = delete;
  ~ExrContext() { finish_(&context_); }

  [[nodiscard]] exr_context_t get() const { return context_; }
  // Throws kCorruptFile when reading, and kInternal when writing.
  void Check(exr_result_t result) const;

 private:
  std::string_view file_;
  exr_context_t context_ = nullptr;
  decltype(exr_finish)* finish_ = Exr().exr_finish;
};

constexpr exr_pixel_type_t ExrTypeOf(SampleType type) {
  if (type == SampleType::kF16) return EXR_PIXEL_HALF;
  return type == SampleType::kU32 ? EXR_PIXEL_UINT : EXR_PIXEL_FLOAT;
}

}  // namespace sluice::codecs
