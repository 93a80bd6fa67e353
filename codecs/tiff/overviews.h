#pragma once

#include "codecs/codecs.h"

// Makes a result's overviews, each from the level before it.
namespace sluice::codecs {

// A row or a column that is left over makes one of its own.
Shape HalvedShape(Shape shape, int halvings = 1);

// Gives each pixel of `out` the mean of those of its four that hold data, by their alpha. Indices
// and bits are picked instead. `in` is a part of a level of `page`, and begins at an even place.
void HalvePixels(const Page& page, ConstImageView in, ImageView out);

}  // namespace sluice::codecs
