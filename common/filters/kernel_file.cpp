#include "common/filters/kernel_file.h"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <format>
#include <fstream>
#include <iostream>
#include <span>
#include <system_error>
#include <utility>

#include "common/base/small_file.h"
#include "common/base/text.h"
#include "common/filters/step_text.h"
#include "common/filters/taps_text.h"
#include "common/formats/format_info.h"
#include "common/formats/npy_array.h"
#include "common/formats/npy_file.h"
#include "common/plan/kernel.h"
#include "sluice/status.h"

namespace sluice {
namespace {

// A kernel may have more axes of length one, as (1, 1, 3, 3) from a neural network has. In a volume
// only the leading ones are dropped, as (5, 1, 5) differs from (5, 5) there.
Taps TapsOfArray(std::string_view file, bool volume) {
  std::vector<std::int64_t> shape = NpyFile(file).shape();
  const std::size_t axes = shape.size();
  while (volume && shape.size() > 3 && shape.front() == 1) shape.erase(shape.begin());
  if (!volume && axes > 2) std::erase(shape, 1);
  if (shape.size() > 3 || (!volume && axes > 2 && shape.size() < 2)) {
    throw Error(Reason::kBadStep, std::format("its array has {} axes, not one or two{}", axes,
                                              volume ? " or three" : ""));
  }
  shape.insert(shape.begin(), 3 - shape.size(), 1);
  CheckKernelSize(shape[2], shape[1], shape[0]);
  return {static_cast<int>(shape[2]), static_cast<int>(shape[1]), ParseNpy(file).values,
          static_cast<int>(shape[0])};
}

// Programs often save a grey picture as colour, and with an alpha that is the same all over.
Taps TapsOfImage(const FloatImage& image) {
  const std::size_t channels = image.shape.channels;
  const bool alpha = channels == 2 || channels == 4;
  Taps taps{image.shape.width, image.shape.height, {}, image.shape.depth};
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

Taps TapsOfFile(std::string_view file, bool volume, const ImageDecoder& decode,
                std::vector<std::string>& warnings) {
  if (file.starts_with("PK\3\4")) {
    throw Error(Reason::kBadStep, "it is an archive, such as .npz or .xlsx; save .npy or text");
  }
  const FormatInfo* format = FormatOfContent(std::as_bytes(std::span(file)));
  if (format == nullptr) return ParseTapsFile(file, &warnings);
  Taps taps = IsNpy(file) ? TapsOfArray(file, volume) : TapsOfImage(decode(file));
  CheckTaps(taps);
  return taps;
}

std::shared_ptr<const std::string> ReadReference(const std::filesystem::path& path) {
  constexpr std::uintmax_t kMostBytes = std::uintmax_t{4} << 30;
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) {
    throw Error(Reason::kBadStep, error ? error.message() : "it is not a regular file");
  }
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (size > kMostBytes) throw Error(Reason::kBadStep, "it is larger than 4 GiB");
  auto bytes = std::make_shared<std::string>(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes->data(), std::ssize(*bytes))) {
    throw Error(Reason::kBadStep, std::generic_category().message(errno));
  }
  return bytes;
}

}  // namespace

void CheckKernelSize(std::uint64_t width, std::uint64_t height, std::uint64_t depth) {
  if (std::max({width, height, depth}) <= kMaxKernelSide && width * height * depth <= kMaxDenseTaps)
    return;
  throw Error(Reason::kBadStep,
              std::format("a {}x{}{} kernel is past the limit of {} taps a side and {} in all",
                          width, height, depth == 1 ? "" : std::format("x{}", depth),
                          kMaxKernelSide, kMaxDenseTaps));
}

LoadedStep LoadStep(const std::string& text, const std::filesystem::path& folder,
                    const ImageDecoder& decode, bool volume) {
  std::string context = "step " + Quoted(text);
  try {
    const StepText step = SplitStep(text);
    LoadedStep loaded{.step = {.text = text}};
    const auto begin = [&](std::string_view kind, const std::string& name) {
      loaded.step.text = Printable(text);  // A path may not be UTF-8, which the wire demands.
      const std::filesystem::path& path = loaded.files.emplace_back(folder / name);
      context = std::format("{} file {}", kind, Printable(path.native()));
      return path;
    };
    for (const auto& [key, value] : step.values) {
      if (step.name == "calibrate" && (key == "dark" || key == "flat") && !value.empty()) {
        loaded.step.references.push_back({key, ReadReference(begin(key, value))});
      }
    }
    const auto file = step.values.find("file");
    if (file == step.values.end()) return loaded;
    loaded.step.taps =
        TapsOfFile(ReadSmallFile(begin("kernel", file->second)), volume, decode, loaded.warnings);
    for (std::string& warning : loaded.warnings) {
      warning = std::format("{}: warning: {}", context, warning);
    }
    return loaded;
  } catch (const Error& error) {
    if (error.reason() == Reason::kUnavailable) throw;
    throw Error(Reason::kBadStep, std::format("{}: {}", context, error.what()));
  }
}

Step LoadStep(const std::string& text) { return LoadStep(text, Options()); }

Step LoadStep(const std::string& text, const Options& options) {
  LoadedStep loaded = LoadStep(
      text, {},
      [](std::string_view /*file*/) -> FloatImage {
        throw Error(Reason::kBadStep, "only the sluice command reads an image; use text or .npy");
      },
      options.volume);
  // The released signature has no place for them.
  for (const std::string& warning : loaded.warnings) std::cerr << "sluice: " << warning << '\n';
  return std::move(loaded.step);
}

}  // namespace sluice
