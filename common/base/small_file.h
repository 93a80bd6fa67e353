#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

// Files that a user writes by hand: kernels, recipes and secrets. What is wrong with one is thrown
// as kBadStep with the cause alone, for the caller to name the file.
namespace sluice {

// Reads a whole file or pipe of up to 32 MiB.
std::string ReadSmallFile(const std::filesystem::path& path);

std::string_view WithoutByteOrderMark(std::string_view text);

// Splits text into lines, and drops a byte-order mark. A line may still end in a carriage return.
std::vector<std::string_view> LinesOfFile(std::string_view text);

}  // namespace sluice
