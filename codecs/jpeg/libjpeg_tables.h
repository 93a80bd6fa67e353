#pragma once

#include <algorithm>

#include "codecs/jpeg/scan_walk.h"

namespace sluice::codecs {

// The codes of the first and the last component, from libjpeg's struct for either direction.
template <class Libjpeg>
jpeg::ScanCodes ScanCodesOf(const Libjpeg& state) {
  const auto code_of = [](const auto* table) {
    jpeg::HuffmanCode code{};
    std::copy_n(&table->bits[1], code.counts.size(), code.counts.begin());
    std::ranges::copy(table->huffval, code.symbols.begin());
    return code;
  };
  const auto& luma = state.comp_info[0];
  const auto& chroma = state.comp_info[state.num_components - 1];
  return {code_of(state.dc_huff_tbl_ptrs[luma.dc_tbl_no]),
          code_of(state.ac_huff_tbl_ptrs[luma.ac_tbl_no]),
          code_of(state.dc_huff_tbl_ptrs[chroma.dc_tbl_no]),
          code_of(state.ac_huff_tbl_ptrs[chroma.ac_tbl_no])};
}

}  // namespace sluice::codecs
