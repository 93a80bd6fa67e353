#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "codecs/codecs.h"

// For formats that hold volumes as one array.
namespace sluice::codecs {

// Throws kTooLarge where a file has more slices than the caller takes, or than can be listed.
void CheckSliceCount(const FormatInfo& format, const ProbeOptions& options, std::int64_t count);

// The array that some of a result's pages fill. A page that is no slice fills one alone.
struct VolumeArray {
  // Throws kFormatCannotHold where the volumes differ in shape.
  VolumeArray(std::span<const Page> pages, const FormatInfo& format);

  // These count from 0 within the array.
  [[nodiscard]] std::size_t VolumeOf(const Page& page) const {
    return page.place ? page.place->volume - first_volume : 0;
  }
  [[nodiscard]] static std::size_t SliceOf(const Page& page) {
    return page.place ? page.place->slice : 0;
  }
  // For a file that has just one axis for them.
  void WarnOfVolumes(const FormatInfo& format, Warnings& warnings) const;

  int first_volume = 0;
  int volumes = 1;
  int depth = 1;
};

}  // namespace sluice::codecs
