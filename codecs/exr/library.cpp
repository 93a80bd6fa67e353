#include "codecs/exr/library.h"

#include <algorithm>
#include <format>
#include <new>

#include "codecs/support/refusals.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {
namespace {

// By default the library prints each fault.
exr_context_initializer_t QuietExrSettings() {
  exr_context_initializer_t settings = EXR_DEFAULT_CONTEXT_INITIALIZER;
  settings.error_handler_fn = [](exr_const_context_t, exr_result_t, const char*) {};
  return settings;
}

}  // namespace

const ExrLibrary& Exr() {
  static const ExrLibrary library;
  return library;
}

ExrContext::ExrContext(std::string_view file) : file_(file) {
  exr_context_initializer_t settings = QuietExrSettings();
  settings.user_data = &file_;
  settings.size_fn = [](exr_const_context_t, void* bytes) {
    return std::int64_t{std::ssize(*static_cast<std::string_view*>(bytes))};
  };
  settings.read_fn = [](exr_const_context_t, void* bytes, void* out, std::uint64_t count,
                        std::uint64_t offset, exr_stream_error_func_ptr_t) -> std::int64_t {
    const std::string_view all = *static_cast<std::string_view*>(bytes);
    if (offset >= all.size()) return -1;
    return static_cast<std::int64_t>(all.copy(static_cast<char*>(out), count, offset));
  };
  Check(Exr().exr_start_read(&context_, "file", &settings));
}

ExrContext::ExrContext() {
  exr_context_initializer_t settings = QuietExrSettings();
  settings.write_fn = [](exr_const_context_t, void*, const void*, std::uint64_t count,
                         std::uint64_t,
                         exr_stream_error_func_ptr_t) { return static_cast<std::int64_t>(count); };
  Check(Exr().exr_start_write(&context_, "file", EXR_WRITE_FILE_DIRECTLY, &settings));
}

void ExrContext::Check(exr_result_t result) const {
  if (result == EXR_ERR_SUCCESS) return;
  if (result == EXR_ERR_OUT_OF_MEMORY && file_.empty()) throw std::bad_alloc();
  const char* cause = Exr().exr_get_default_error_message(result);
  if (file_.empty()) {
    throw Error(Reason::kInternal, std::format("OpenEXR could not write the file: {}", cause));
  }
  if (result == EXR_ERR_OUT_OF_MEMORY) cause = "A size is far too large";
  if (result == EXR_ERR_READ_IO) throw CutShort(formats::kExr);
  if (result == EXR_ERR_FEATURE_NOT_IMPLEMENTED) throw Unsupported(formats::kExr, "this coding");
  throw Corrupt(formats::kExr, std::format("it is damaged or cut short ({})", cause));
}

}  // namespace sluice::codecs
