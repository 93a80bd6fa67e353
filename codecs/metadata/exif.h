#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "codecs/metadata/metadata.h"
#include "codecs/metadata/tags.h"

// EXIF blocks, each of which begins with its TIFF header. A damaged one is never an error: it just
// has fewer tags.
namespace sluice::codecs {

// What precedes the block in a JPEG. Some programs copy it along into other formats.
constexpr std::string_view kExifLabel{"Exif\0\0", 6};

// In the camera's directory: the offset of the interoperability directory.
constexpr std::uint16_t kInteroperabilityTag = 40965;
// The places and sizes of strips, tiles, further directories and an embedded JPEG.
constexpr std::array<std::uint16_t, 7> kPixelPointerTags{273, 279, 324, 325, 330, 513, 514};

// 1 to 8. It is 1 where the tag is absent or has another value.
int OrientationIn(const Directory& directory);
int ExifOrientation(std::span<const std::uint8_t> exif);

// The block among these bytes, without the offset or the label that may precede it.
std::vector<std::uint8_t> ExifWithin(std::string_view bytes);
// A block that says nothing else.
std::vector<std::uint8_t> ExifOfOrientation(int orientation);
// For a format whose own header states the orientation, which then overrules the block's.
void OverruleOrientation(std::vector<std::uint8_t>& exif, int orientation);

std::optional<Resolution> ResolutionIn(const Directory& directory);
std::optional<Resolution> ExifResolution(std::span<const std::uint8_t> exif);

// The colour space that a block states, which counts where the file has no profile. Viewers take a
// file that states none as sRGB.
enum class ExifColours { kSrgb, kAdobeRgb, kOther };
ExifColours ColoursInExif(std::span<const std::uint8_t> exif);
// For kOther: its primaries, its white and its gamma.
StatedColours OtherExifColours(std::span<const std::uint8_t> exif);

// Whether a JPEG picture begins anywhere in these bytes.
bool HoldsJpeg(std::string_view bytes);
// A new block of the same tags, without the maker note, any preview, or bytes that no tag claims.
std::vector<std::uint8_t> ExifWithoutMakerNote(std::span<const std::uint8_t> exif);
// Likewise without the GPS tags, and the copies of other metadata, which may hold the place too.
std::vector<std::uint8_t> ExifWithoutPlace(std::vector<std::uint8_t> exif);
// Whether the maker note holds a pointer to this place, which is counted from the block's start.
bool MakerNotePointsAt(std::span<const std::uint8_t> exif, std::size_t offset);

// Takes what belongs in EXIF out of a TIFF's `page`. Empty where there is nothing.
std::vector<std::uint8_t> TakeExif(TagReader& file, Directory& page, Warnings& warnings);
// Adds the tags of an EXIF block to a TIFF's `page`.
void PutExif(std::span<const std::uint8_t> exif, TagWriter& file, Directory& page);
// Whether PutExif would have to leave a maker note behind.
bool HasMakerNote(std::span<const std::uint8_t> exif);

}  // namespace sluice::codecs
