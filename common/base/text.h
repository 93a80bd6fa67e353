#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Reading what users type, and showing it back to them safely.
namespace sluice {

std::string_view Trim(std::string_view text);
std::string Lower(std::string_view text);

// The parts between separators, empty ones included.
std::vector<std::string_view> Split(std::string_view text, char separator);
std::string Join(std::span<const std::string> parts, std::string_view separator = ", ");

// A finite decimal number, or a fraction such as `1/9`.
std::optional<double> ParseNumber(std::string_view text);

// `text` as valid UTF-8 on one line: control characters and stray bytes become `\xNN`.
std::string Printable(std::string_view text);

// `text` made printable, put in quotes, and cut short where it is long.
std::string Quoted(std::string_view text);

// "unknown filter 'gausian'; did you mean 'gaussian'?", or with the whole list where none is near.
std::string UnknownName(std::string_view kind, std::string_view name,
                        std::span<const std::string> known);

}  // namespace sluice
