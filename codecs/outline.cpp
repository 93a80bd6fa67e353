#include "codecs/outline.h"

#include <stdexcept>

#include "codecs/outline_table.h"
#include "sluice/status.h"

namespace sluice::codecs {

Outline OutlineOf(std::string_view file) {
  const FormatInfo* format = FormatOfContent(std::as_bytes(std::span(file)));
  Outline outline;
  // Each function fills in what it learns, and may then throw where the file ends too soon.
  try {
    for (const auto& [known, fill] : kOutliners) {
      if (known == format) fill(file, outline);
    }
  } catch (const std::out_of_range&) {
    outline.whole = false;
  } catch (const Error&) {
    outline.whole = false;
  }
  return outline;
}

}  // namespace sluice::codecs
