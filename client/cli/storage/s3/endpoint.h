#pragma once

#include <string>
#include <string_view>

namespace sluice::cli {

// Where buckets are reached, as the variables and the profile of AWS's own tools say.
struct Endpoint {
  // Throws kBadOption.
  static Endpoint FromEnvironment();

  // The URL under which a bucket's keys lie, without a slash at its end.
  [[nodiscard]] std::string UrlOf(std::string_view bucket, std::string_view bucket_region) const;

  std::string url;      // Empty for AWS itself.
  std::string region;   // To ask first.
  std::string ca_file;  // Empty for the system's authorities.
};

// A region becomes part of a host's name, so it may hold nothing else.
bool IsRegionName(std::string_view text);

}  // namespace sluice::cli
