#pragma once

#include <string>
#include <string_view>

// The files and metadata of access, as both ends read them. No error shows a file's content.
namespace sluice::wire {

constexpr std::string_view kAuthorizationKey = "authorization";
constexpr std::string_view kBearer = "Bearer ";

// Throws kBadOption, naming the file, unless it holds PEM text.
std::string ReadPem(const std::string& path);

// The file's text without a byte-order mark or white space around it. Throws kBadOption, naming the
// file, unless that is one word of printable ASCII.
std::string ReadToken(const std::string& path);

}  // namespace sluice::wire
