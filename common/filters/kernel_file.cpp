#include "common/filters/kernel_file.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <span>
#include <utility>

#include "common/base/small_file.h"
#include "common/base/text.h"
#include "common/filters/step_text.h"
#include "common/filters/taps_text.h"
#include "common/formats/format_info.h"
#include "common/formats/npy_array.h"
#include "common/plan/kernel.h"
#include "sluice/status.h"

namespace sluice {
namespace {

// A kernel may have more axes of length one, as (1, 1, 3, 3) from a neural network has.
Taps TapsOfArray(NpyArray array) {
  std::vector<std::size_t>& shape = array.shape;
  if (const std::size_t axes = shape.size(); axes > 2) {
    std::erase(shape, 1);
    if (shape.size() != 2) {
      throw Error(Reason::kBadStep, std::format("its array has {} axes, not one or two", axes));
    }
  }
  shape.insert(shape.begin(), 2 - shape.size(), 1);
  return {static_cast<int>(shape[1]), static_cast<int>(shape[0]), std::move(array.values)};
}

// Programs often save a grey picture as colour, and with an alpha that is the same all over.
Taps TapsOfImage(const FloatImage& image) {
  const std::size_t channels = image.shape.channels;
  const bool alpha = channels == 2 || channels == 4;
  Taps taps{image.shape.width, image.shape.height};
  for (std::span rest(image.samples); !rest.empty(); rest = rest.subspan(channels)) {
    const auto differs = [&](float sample) { return std::islessgreater(sample, rest[0]); };
    if (std::ranges::any_of(rest.first(channels - (alpha ? 1 : 0)), differs)) {
      throw Error(Reason::kBadStep, "its channels differ; a kernel must be grey");
    }
    if (alpha && rest[channels - 1] != image.samples[channels - 1]) {
      throw Error(Reason::kBadStep,
                  "its alpha or last channel varies; a kernel must be plain grey");
    }
    taps.values.push_back(rest[0]);
  }
  return taps;
}

Taps TapsOfFile(std::string_view file, const ImageDecoder& decode) {
  if (file.starts_with("PK\3\4")) {
    throw Error(Reason::kBadStep, "it is an archive, such as .npz or .xlsx; save .npy or text");
  }
  const FormatInfo* format = FormatOfContent(std::as_bytes(std::span(file)));
  if (format == nullptr) return ParseTapsFile(file);
  Taps taps = IsNpy(file) ? TapsOfArray(ParseNpy(file)) : TapsOfImage(decode(file));
  CheckTaps(taps);
  return taps;
}

}  // namespace

Step LoadStep(const std::string& text, const std::filesystem::path& folder,
              const ImageDecoder& decode) {
  std::string context = "step " + Quoted(text);
  try {
    const StepText step = SplitStep(text);
    const auto file = step.values.find("file");
    if (file == step.values.end()) return {.text = text};
    const std::filesystem::path path = folder / file->second;
    context = "kernel file " + Printable(path.native());
    // The path may not be UTF-8, which the wire demands of a step's text.
    return {.text = Printable(text), .taps = TapsOfFile(ReadSmallFile(path), decode)};
  } catch (const Error& error) {
    if (error.reason() == Reason::kUnavailable) throw;
    throw Error(Reason::kBadStep, std::format("{}: {}", context, error.what()));
  }
}

Step LoadStep(const std::string& text) {
  return LoadStep(text, {}, [](std::string_view /*file*/) -> FloatImage {
    throw Error(Reason::kBadStep, "only the sluice command reads an image; use text or .npy");
  });
}

}  // namespace sluice
