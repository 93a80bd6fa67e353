#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sluice/image.h"

// What to do to an image. sluice/v1/sluice.proto explains each field.
namespace sluice {

// The numbers of these enums are those on the wire.
enum class Border { kMirror = 1, kReflect = 2, kReplicate = 3, kWrap = 4, kConstant = 5 };
enum class AlphaMode { kAuto = 1, kPlain = 2 };
enum class PaletteMode { kAuto = 1, kKeep = 2, kExpand = 3 };
enum class FrameMode { kFirst = 1, kAll = 2 };

enum class Subsampling { k444 = 1, k422 = 2, k420 = 3 };
enum class TiffCompression {
  kNone = 1,
  kLzw = 2,
  kDeflate = 3,
  kZstd = 4,
  kPackBits = 5,
  kDeflatePredictor = 6
};

struct Taps {
  int width = 0;
  int height = 0;
  std::vector<float> values;  // Row after row, and slice after slice.
  int depth = 1;

  bool operator==(const Taps&) const = default;
};

// An image file that a step compares with, such as the dark frame of `calibrate`.
struct Reference {
  std::string key;                          // The parameter that names it.
  std::shared_ptr<const std::string> file;  // Its bytes.
};

struct Step {
  std::string text;  // NAME[:KEY=VALUE,...]
  std::optional<Taps> taps;
  std::vector<Reference> references{};
};

// The colour space that results are converted to.
struct Profile {
  std::string icc;  // The bytes of an ICC profile. Empty: sRGB.
};

struct Options {
  std::string implementation = "auto";
  Border border = Border::kMirror;
  float border_value = 0;
  std::optional<AlphaMode> alpha;         // Unset: auto for files, plain for raw pixels.
  std::optional<SampleType> output_type;  // Unset: the input's, where the format can hold it.
  std::optional<float> nodata;            // Unset: the file's, if it names one.
  std::optional<PaletteMode> palette{};   // Unset: auto.
  std::optional<FrameMode> frames{};      // Unset: the first.
  std::vector<std::string> extensions{};  // Of a FITS file. Empty: its first image.
  bool keep_type = false;  // Without an output_type: f16, f64, i32, u32 and bool stay as they are.
  bool linear = false;     // The chain runs in linear light.
  std::optional<Profile> profile{};  // Unset: colours are not converted.
  // In place of `nodata`, for a value of i32, u32 or f64 that has more digits than a float.
  std::optional<double> exact_nodata{};
  bool volume = false;  // The steps work in three dimensions.
};

// The metadata to leave out of a result.
struct Strip {
  bool exif = false;
  bool xmp = false;
  bool icc = false;
  bool gps = false;
};

struct Encoding {
  std::optional<Format> format;  // Unset: the input's.
  std::optional<int> quality;    // Unset: 90, or lossless; see docs/formats.md.
  Strip strip;
  std::optional<Subsampling> subsampling;  // Of a JPEG or an AVIF. Unset: 4:2:0.
  bool progressive = false;                // Of a JPEG.
  std::optional<int> png_level;            // 0 to 9.
  std::optional<TiffCompression> tiff_compression;
};

// One more result from the same decoded image. It has the recipe's options, but for its type.
struct ExtraResult {
  std::vector<Step> steps;
  Encoding encoding;
  std::optional<SampleType> output_type;
  bool keep_type = false;
};

struct Recipe {
  std::vector<Step> steps;
  Options options;
  Encoding encoding;
  std::vector<ExtraResult> also{};
};

// The parts of a stream's recipe that one image replaces.
struct RecipeOverride {
  std::optional<std::vector<Step>> steps;
  std::optional<Options> options;
  std::optional<Encoding> encoding;
};

// The step that `text` describes. Where it has `file=`, reads that file and attaches its taps, as
// a server opens no files; and likewise the references that `dark=` and `flat=` name. Throws
// kBadStep, naming the file and line.
Step LoadStep(const std::string& text);
// The same for a chain with these options. For a volume, an array's last three axes all count.
Step LoadStep(const std::string& text, const Options& options);

}  // namespace sluice
