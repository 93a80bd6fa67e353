#pragma once

#include <filesystem>
#include <functional>
#include <istream>
#include <string>
#include <string_view>

// Files that a user writes by hand: kernels, recipes and secrets. What is wrong with one is thrown
// as kBadStep with the cause alone, for the caller to name the file.
namespace sluice {

// Stops at the end, at an error, or once it has more than `most` bytes, which leaves `in` good.
std::string ReadStream(std::istream& in, std::size_t most);

// Reads a whole file or pipe of up to 32 MiB.
std::string ReadSmallFile(const std::filesystem::path& path);

std::string_view WithoutByteOrderMark(std::string_view text);

// Visits the lines after any byte-order mark, numbered from 1. One may end in a carriage return.
void ForEachLine(std::string_view text,
                 const std::function<void(int number, std::string_view line)>& visit);

}  // namespace sluice
