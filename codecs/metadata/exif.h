#pragma once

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

// 1 to 8. It is 1 where the tag is absent or has another value.
int OrientationIn(const Directory& directory);
int ExifOrientation(std::span<const std::uint8_t> exif);

std::optional<Resolution> ResolutionIn(const Directory& directory);
std::optional<Resolution> ExifResolution(std::span<const std::uint8_t> exif);

// Drops the thumbnail, and corrects the size, the subject's position and the channels. It edits in
// place, as a maker note holds offsets that would break if any value moved.
void UpdateExif(std::vector<std::uint8_t>& exif, const PageChange& change, Warnings& warnings);

// Takes what belongs in EXIF out of a TIFF's `page`. Empty where there is nothing.
std::vector<std::uint8_t> TakeExif(TagReader& file, Directory& page, Warnings& warnings);
// Adds the tags of an EXIF block to a TIFF's `page`.
void PutExif(std::span<const std::uint8_t> exif, TagWriter& file, Directory& page);
// Whether PutExif would have to leave a maker note behind.
bool HasMakerNote(std::span<const std::uint8_t> exif);

}  // namespace sluice::codecs
