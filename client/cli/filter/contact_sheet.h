#pragma once

#include <span>

#include "common/filters/kernel_file.h"
#include "sluice/client.h"

namespace sluice::cli {

// The shapes have the types that the numbers came from.
struct Thumbnails {
  FloatImage before;
  FloatImage after;
};

// Raw RGB with a column for each pair, `before` above `after`. Unless both are u8, a pair is
// stretched over one range that suits both. The alpha of u8 shows a chequerboard.
Input DrawContactSheet(std::span<const Thumbnails> pairs);

}  // namespace sluice::cli
