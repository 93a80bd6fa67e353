#pragma once

namespace sluice {

// That of Rec. 601, as in Pillow and OpenCV.
constexpr float Luma(float red, float green, float blue) {
  return 0.299F * red + 0.587F * green + 0.114F * blue;
}

}  // namespace sluice
