#pragma once

#include <string>
#include <string_view>

// Reads the files for TLS and the token, for client and server alike. No error shows a file's
// content.
namespace sluice::wire {

constexpr std::string_view kAuthorizationKey = "authorization";
constexpr std::string_view kBearer = "Bearer ";

// Call before TLS is first used. It turns off OpenSSL's clean-up at exit, which races with the end
// of gRPC's threads and can crash a program that has done its work.
void StartOpenssl();

// Returns the file's text. Throws kBadOption, naming the file, unless that is PEM.
std::string ReadPem(const std::string& path);

// The file's text without a byte-order mark or white space around it. Throws kBadOption, naming the
// file, unless that is one word of printable ASCII.
std::string ReadToken(const std::string& path);

}  // namespace sluice::wire
