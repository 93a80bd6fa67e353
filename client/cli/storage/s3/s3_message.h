#pragma once

#include <aws/http/request_response.h>
#include <aws/s3/s3_client.h>

#include <memory>
#include <string>
#include <string_view>

#include "client/cli/storage/s3/s3_request.h"

// Between Sluice's requests and replies, and HTTP's.
namespace sluice::cli {

using HttpMessage = std::unique_ptr<aws_http_message, aws_http_message* (*)(aws_http_message*)>;

// `bucket_path` is what comes before a key's slash. The message lacks the request's body.
HttpMessage MessageOf(const S3Request& request, std::string_view bucket_path);

// What S3 calls the operation.
std::string_view NameOf(S3Request::Operation operation);

void KeepHeaders(const aws_http_headers* headers, S3Reply& reply);
// Sets the status, and for a failure the cause.
void KeepResult(const aws_s3_meta_request_result& result, S3Reply& reply);

}  // namespace sluice::cli
