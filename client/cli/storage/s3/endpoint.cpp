#include "client/cli/storage/s3/endpoint.h"

#include <absl/strings/ascii.h>
#include <aws/common/string.h>
#include <aws/sdkutils/aws_profile.h>

#include <algorithm>
#include <cstdlib>
#include <format>
#include <initializer_list>
#include <memory>

#include "common/base/text.h"
#include "sluice/status.h"

namespace sluice::cli {
namespace {

// The profile that AWS_PROFILE names in ~/.aws/config.
class AwsProfile {
 public:
  // The first variable that is set, or else the profile's setting. Empty without either.
  [[nodiscard]] std::string Setting(std::initializer_list<const char*> variables,
                                    const char* key) const {
    for (const char* variable : variables) {
      const char* value = std::getenv(variable);
      if (value != nullptr && !Trim(value).empty()) return std::string(Trim(value));
    }
    const aws_profile* profile =
        all_ ? aws_profile_collection_get_profile(all_.get(), name_.get()) : nullptr;
    const Text wanted(aws_string_new_from_c_str(allocator_, key), aws_string_destroy);
    const aws_profile_property* property =
        profile != nullptr ? aws_profile_get_property(profile, wanted.get()) : nullptr;
    return property != nullptr ? aws_string_c_str(aws_profile_property_get_value(property)) : "";
  }

 private:
  using Text = std::unique_ptr<aws_string, void (*)(aws_string*)>;

  aws_allocator* const allocator_ = aws_default_allocator();
  const Text name_{aws_get_profile_name(allocator_, nullptr), aws_string_destroy};
  const Text file_{aws_get_config_file_path(allocator_, nullptr), aws_string_destroy};
  const std::unique_ptr<aws_profile_collection, void (*)(aws_profile_collection*)> all_{
      file_ ? aws_profile_collection_new_from_file(allocator_, file_.get(), AWS_PST_CONFIG)
            : nullptr,
      aws_profile_collection_destroy};
};

}  // namespace

bool IsRegionName(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char it) {
    return absl::ascii_isalnum(it) || it == '-' || it == '_';
  });
}

Endpoint Endpoint::FromEnvironment() {
  const AwsProfile profile;
  Endpoint endpoint{
      .url = profile.Setting({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}, "endpoint_url"),
      .region = profile.Setting({"AWS_REGION", "AWS_DEFAULT_REGION"}, "region"),
      .ca_file = profile.Setting({"AWS_CA_BUNDLE"}, "ca_bundle")};
  std::string& url = endpoint.url;
  while (url.ends_with('/')) url.pop_back();
  if (!url.empty() && !url.starts_with("http://") && !url.starts_with("https://")) {
    throw Error(
        Reason::kBadOption,
        std::format("the endpoint {} must begin with https:// or http:// (AWS_ENDPOINT_URL)",
                    Quoted(url)));
  }
  if (endpoint.region.empty()) endpoint.region = "us-east-1";
  if (!IsRegionName(endpoint.region)) {
    throw Error(Reason::kBadOption,
                std::format("{} is not a region's name (AWS_REGION)", Quoted(endpoint.region)));
  }
  return endpoint;
}

std::string Endpoint::UrlOf(std::string_view bucket, std::string_view bucket_region) const {
  if (!url.empty()) return std::format("{}/{}", url, bucket);
  const std::string host = std::format("s3.{}.amazonaws.com{}", bucket_region,
                                       bucket_region.starts_with("cn-") ? ".cn" : "");
  // AWS's certificate covers only one label before its own host.
  const bool is_label =
      bucket.find_first_of("._") == std::string_view::npos && Lower(bucket) == bucket;
  return is_label ? std::format("https://{}.{}", bucket, host)
                  : std::format("https://{}/{}", host, bucket);
}

}  // namespace sluice::cli
