#include "codecs/outline_table.h"
#include "common/formats/npy_file.h"

namespace sluice::codecs {

void OutlineNpy(std::string_view file, Outline& outline) {
  outline.whole = NpyFile(file).count() > 0;
}

}  // namespace sluice::codecs
