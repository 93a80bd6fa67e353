#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "sluice/recipe.h"

// The files that a step names. That of `file=` is text, .npy or an image, told apart by content.
// References stay as they are, for a server to decode.
namespace sluice {

struct FloatImage {
  Shape shape;
  std::vector<float> samples;
};

// Gives the numbers of an image file. Clients link no codecs, so it takes a server.
using ImageDecoder = std::function<FloatImage(std::string_view file)>;

// Throws kBadStep for a size that no kernel may have. Ask before reading the taps.
void CheckKernelSize(std::uint64_t width, std::uint64_t height, std::uint64_t depth = 1);

struct LoadedStep {
  Step step;
  std::vector<std::filesystem::path> files;
  std::vector<std::string> warnings;
};

// As the public LoadStep, where a relative path starts at `folder`. Throws the decoder's
// kUnavailable as it is.
LoadedStep LoadStep(const std::string& text, const std::filesystem::path& folder,
                    const ImageDecoder& decode, bool volume = false);

}  // namespace sluice
