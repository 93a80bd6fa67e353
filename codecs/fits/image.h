#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "codecs/codecs.h"
#include "codecs/fits/hdu.h"
#include "codecs/fits/header.h"
#include "codecs/fits/samples.h"
#include "codecs/fits/tiles.h"

namespace sluice::codecs {

// A unit that has an image, as pages. Its planes are the channels of one page, or in a volume each
// is a slice.
class FitsImage {
 public:
  // The stream stands at the unit's data. Throws where that cannot be read.
  FitsImage(const FitsStream& stream, Hdu hdu, bool keep_type, bool volume);
  FitsImage(const FitsImage&) = delete;
  FitsImage& operator=(const FitsImage&) = delete;
  ~FitsImage() = default;

  [[nodiscard]] const Hdu& hdu() const { return hdu_; }
  [[nodiscard]] const Shape& page_shape() const { return page_shape_; }
  [[nodiscard]] int page_count() const { return cube_.channels / page_shape_.channels; }
  [[nodiscard]] const FitsSamples& samples() const { return samples_; }
  [[nodiscard]] const FitsTiles* tiles() const { return tiles_ ? &*tiles_ : nullptr; }

  // Adds its pages to those of the file's earlier images.
  void Describe(const ProbeOptions& options, int unit, std::vector<PageInfo>& pages) const;
  // Takes the unit's data from the stream.
  void ReadPixels(FitsStream& stream, std::span<const Page> pages, const Control& control) const;
  // Only the first page gets the header, which is returned so that the caller may add to it.
  std::shared_ptr<FitsHeader> ReadMetadata(std::span<Page> pages, Warnings& warnings) const;

 private:
  [[nodiscard]] int depth() const;

  Hdu hdu_;
  CardIndex header_;
  Shape cube_;  // With a channel for each plane.
  std::optional<FitsTiles> tiles_;
  FitsSamples samples_;
  Shape page_shape_;
  int depth_axis_;  // As in FitsHeader.
};

}  // namespace sluice::codecs
