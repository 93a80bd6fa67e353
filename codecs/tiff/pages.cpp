#include "codecs/tiff/pages.h"

#include "codecs/support/file_view.h"
#include "codecs/tiff/description.h"

namespace sluice::codecs {

TiffPages::TiffPages(std::span<const std::byte> file, std::span<const TiffPagePlace> places)
    : file_(file), places_(places), tiff_(file), tags_(AsText(file)) {
  // Only the first page has the description that makes a stack a measurement.
  const std::string description =
      TextIn(TagReader(AsText(file)).Read(places_.front().directory), TIFFTAG_IMAGEDESCRIPTION);
  calibrated_ = IsImageJ(description) || IsOme(description);
}

bool TiffPages::HasOpen(std::size_t page) const {
  return reader_ && directory_ == places_[page].directory;
}

TiffPageReader& TiffPages::Open(std::size_t page, bool keep_type) {
  if (page >= places_.size()) throw Error(Reason::kInternal, "the TIFF has no such page");
  if (reader_ && HasOpen(page)) return *reader_;
  directory_ = places_[page].directory;
  const TiffPagePlace& place = places_[page].shift != 0 ? places_.front() : places_[page];
  return reader_.emplace(tiff_, tags_, place, calibrated_, keep_type);
}

void TiffPages::AllowReadingAgain() {
  tiff_.AllowReadingAgain();
  tags_ = TagReader(AsText(file_));
}

}  // namespace sluice::codecs
