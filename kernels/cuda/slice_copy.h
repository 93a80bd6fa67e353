#pragma once

#include <utility>
#include <vector>

#include "kernels/cuda/batch.h"

// A pass may take each slice of a volume as an image, which must be aligned. Where the slices' size
// does not allow that, it works on a copy.
namespace sluice::cuda {

struct Slices {
  std::byte* first;
  std::size_t pitch;

  std::byte* operator[](int z) const { return first + z * pitch; }
};

struct SliceCopy {
  // For a volume that a pass takes as so many images. Zero where it needs no copy.
  static std::size_t RoomFor(const Shape& volume, int images) {
    const bool aligned = images == 1 || volume.slice().bytes() % kLeastAlignment == 0;
    return aligned ? 0 : RoundUp(images * PitchOf(volume), Workspace::kAlignment);
  }

  // Where the pass is to find them. A copy is added to `copies`, and takes the start of `room`.
  static Slices Place(std::byte* pixels, const Shape& volume, int images, std::byte*& room,
                      std::vector<SliceCopy>& copies) {
    const Slices packed{pixels, volume.slice().bytes()};
    const std::size_t bytes = RoomFor(volume, images);
    if (bytes == 0) return packed;
    copies.push_back({packed, {std::exchange(room, room + bytes), PitchOf(volume)}, images});
    return copies.back().spread;
  }

  void Spread(cudaStream_t stream) const { Queue(spread, packed, stream); }
  void Pack(cudaStream_t stream) const { Queue(packed, spread, stream); }

  Slices packed;
  Slices spread;
  int count;

 private:
  static std::size_t PitchOf(const Shape& volume) {
    return RoundUp(volume.slice().bytes(), kLeastAlignment);
  }
  void Queue(const Slices& to, const Slices& from, cudaStream_t stream) const {
    Check(cudaMemcpy2DAsync(to.first, to.pitch, from.first, from.pitch, packed.pitch, count,
                            cudaMemcpyDeviceToDevice, stream),
          "copying a volume's slices");
  }
};

}  // namespace sluice::cuda
