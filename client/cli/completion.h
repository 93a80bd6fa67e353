#pragma once

#include <string>
#include <string_view>

namespace CLI {  // NOLINT(readability-identifier-naming): it is CLI11's
class App;
}

// A shell's script only passes the line to `sluice completion --line`, so it never goes out of
// date.
namespace sluice::cli {

// For bash, zsh or fish. Throws kBadOption.
std::string CompletionScript(std::string_view shell);

// What the last word of `line` may become, one on each line. Empty where it is a file's name.
std::string Completions(const CLI::App& app, std::string_view line);

}  // namespace sluice::cli
