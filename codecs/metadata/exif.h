#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "codecs/metadata/metadata.h"
#include "codecs/metadata/tags.h"

// An EXIF block begins with its TIFF header. One that makes no sense says nothing.
namespace sluice::codecs {

// What precedes the block in a JPEG. Some programs copy it along into other formats.
constexpr std::string_view kExifLabel{"Exif\0\0", 6};

// 1 to 8. It is 1 where the tag is absent or has another value.
int OrientationIn(const Directory& directory);
int ExifOrientation(std::span<const std::uint8_t> exif);

std::optional<Resolution> ResolutionIn(const Directory& directory);
std::optional<Resolution> ExifResolution(std::span<const std::uint8_t> exif);

// Drops the thumbnail and corrects the size. Nothing moves, as maker notes hold offsets.
void UpdateExif(std::vector<std::uint8_t>& exif, const Resizing& resizing);

// Takes what belongs in EXIF out of a TIFF's `page`. Empty where there is nothing.
std::vector<std::uint8_t> TakeExif(TagReader& file, Directory& page, Warnings& warnings);
// The reverse.
void PutExif(std::span<const std::uint8_t> exif, TagWriter& file, Directory& page);
// Whether PutExif would have to leave a maker note behind.
bool HasMakerNote(std::span<const std::uint8_t> exif);

}  // namespace sluice::codecs
