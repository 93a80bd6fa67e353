#pragma once

#include <span>

#include "common/filters/kernel_file.h"
#include "sluice/client.h"

namespace sluice::cli {

// An image before and after filtering. The samples are floats, but each shape keeps the sample type
// that the image had.
struct Thumbnails {
  FloatImage before;
  FloatImage after;
};

// Draws the sheet as raw RGB, with a column for each pair and `before` above `after`. Unless both
// are u8, a pair's contrast is stretched over one range that suits both. The alpha of u8 shows a
// chequerboard.
Input DrawContactSheet(std::span<const Thumbnails> pairs);

}  // namespace sluice::cli
