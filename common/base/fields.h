#pragma once

// The settings that a Status can name, by their paths in sluice.proto's Recipe. Each front end has
// its own spelling of them.
namespace sluice::fields {

constexpr const char* kSteps = "chain.steps";
constexpr const char* kImplementation = "options.implementation";
constexpr const char* kBorderValue = "options.border_value";
constexpr const char* kAlpha = "options.alpha";
constexpr const char* kOutputType = "options.output_type";
constexpr const char* kFormat = "encoding.format";
constexpr const char* kQuality = "encoding.quality";
constexpr const char* kPngLevel = "encoding.png_level";

}  // namespace sluice::fields
