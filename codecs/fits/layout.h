#pragma once

#include <cstddef>
#include <list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "codecs/codecs.h"
#include "codecs/fits/header.h"

namespace sluice::codecs {

// The number that a result's missing samples have.
double FitsNodata(const Metadata& metadata);

// Where everything lies in the FITS file of these pages. It borrows their metadata.
class FitsLayout {
 public:
  // A header, a padding or a copied unit's data.
  struct Part {
    std::size_t offset = 0;
    std::string_view bytes;
  };
  // Where a page's samples lie.
  struct Planes {
    std::size_t offset = 0;
    std::size_t step = 0;  // From one channel to the next.
  };

  // Throws kFormatCannotHold for volumes that do not make one image.
  FitsLayout(std::span<const Page> pages, std::span<const Step> steps);
  FitsLayout(const FitsLayout&) = delete;
  FitsLayout& operator=(const FitsLayout&) = delete;
  ~FitsLayout() = default;

  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  // All but the pages' samples.
  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }
  [[nodiscard]] const Planes& PlanesOf(std::size_t page) const { return planes_.at(page); }
  [[nodiscard]] const Warnings& warnings() const { return warnings_; }

 private:
  void AddImage(std::span<const Page> pages, bool last, const FitsCards& history);
  void AddCopies(std::span<const CopiedUnit> units);
  void AddBorrowed(std::string_view bytes);
  void AddText(std::string text);
  void Pad(char padding);

  std::size_t bytes_ = 0;
  std::list<std::string> texts_;
  std::vector<Part> parts_;
  std::vector<Planes> planes_;
  Warnings warnings_;
};

}  // namespace sluice::codecs
