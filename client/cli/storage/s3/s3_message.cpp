#include "client/cli/storage/s3/s3_message.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/escaping.h>
#include <aws/common/uri.h>
#include <openssl/evp.h>
#include <pugixml.hpp>

#include <array>
#include <format>
#include <utility>

#include "client/cli/files.h"
#include "client/cli/storage/names.h"
#include "client/cli/storage/s3/crt.h"
#include "common/base/text.h"

namespace sluice::cli {
namespace {

using Operation = S3Request::Operation;

struct OperationSpelling {
  std::string_view name;
  std::string_view method;
};

OperationSpelling SpellingOf(Operation operation) {
  constexpr std::array<OperationSpelling, 9> kInOrder{{{"HeadBucket", "HEAD"},
                                                       {"HeadObject", "HEAD"},
                                                       {"ListObjectsV2", "GET"},
                                                       {"GetObject", "GET"},
                                                       {"PutObject", "PUT"},
                                                       {"CreateMultipartUpload", "POST"},
                                                       {"UploadPart", "PUT"},
                                                       {"CompleteMultipartUpload", "POST"},
                                                       {"AbortMultipartUpload", "DELETE"}}};
  return kInOrder.at(static_cast<std::size_t>(operation));
}

std::string Encoded(std::string_view text, int (*append)(aws_byte_buf*, const aws_byte_cursor*)) {
  aws_byte_buf buffer{};
  aws_byte_buf_init(&buffer, aws_default_allocator(), text.size());
  const absl::Cleanup clean_up = [&] { aws_byte_buf_clean_up(&buffer); };
  const aws_byte_cursor cursor = CursorOf(text);
  append(&buffer, &cursor);
  return std::string(TextOf(aws_byte_cursor_from_buf(&buffer)));
}

std::string TargetOf(const S3Request& request, std::string_view bucket_path) {
  std::string target(bucket_path);
  const std::string_view key = SplitUrl(request.url).key;
  if (target.empty() || !key.empty())
    target += '/' + Encoded(key, aws_byte_buf_append_encoding_uri_path);
  for (char separator = '?'; const auto& [name, value] : request.query) {
    target += std::format("{}{}={}", std::exchange(separator, '&'), name,
                          Encoded(value, aws_byte_buf_append_encoding_uri_param));
  }
  return target;
}

// Of the checksums with which a store refuses a damaged upload, every store knows this one.
std::string ContentMd5Of(std::span<const std::byte> bytes) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  std::size_t size = 0;
  EVP_Q_digest(nullptr, "MD5", nullptr, bytes.data(), bytes.size(), digest.data(), &size);
  return absl::Base64Escape(AsText(std::as_bytes(std::span(digest).first(size))));
}

}  // namespace

std::string_view NameOf(Operation operation) { return SpellingOf(operation).name; }

HttpMessage MessageOf(const S3Request& request, std::string_view bucket_path) {
  HttpMessage message(aws_http_message_new_request(aws_default_allocator()),
                      aws_http_message_release);
  const auto add = [&](std::string_view name, std::string_view value) {
    aws_http_message_add_header(message.get(), {.name = CursorOf(name), .value = CursorOf(value)});
  };
  const std::string_view method = SpellingOf(request.operation).method;
  aws_http_message_set_request_method(message.get(), CursorOf(method));
  aws_http_message_set_request_path(message.get(), CursorOf(TargetOf(request, bucket_path)));
  for (const auto& [header, value] : request.headers) add(header, value);
  if (method == "PUT" || method == "POST")
    add("Content-Length", std::to_string(request.body.size()));
  if (method == "PUT") add("Content-MD5", ContentMd5Of(request.body));
  return message;
}

void KeepHeaders(const aws_http_headers* headers, S3Reply& reply) {
  for (std::size_t i = 0; headers != nullptr && i < aws_http_headers_count(headers); ++i) {
    aws_http_header header{};
    aws_http_headers_get_index(headers, i, &header);
    if (std::string name = Lower(TextOf(header.name)); name == "etag" || name.starts_with("x-amz-"))
      reply.headers.emplace(std::move(name), TextOf(header.value));
  }
}

void KeepResult(const aws_s3_meta_request_result& result, S3Reply& reply) {
  reply.status = result.response_status;
  if (result.error_code == AWS_ERROR_SUCCESS) return;
  reply.cancelled = result.error_code == AWS_ERROR_S3_CANCELED;
  KeepHeaders(result.error_response_headers, reply);
  pugi::xml_document body;
  if (const aws_byte_buf* bytes = result.error_response_body)
    body.load_buffer(bytes->buffer, bytes->len);
  const std::string_view code = body.child("Error").child_value("Code");
  const std::string_view message = body.child("Error").child_value("Message");
  constexpr std::size_t kLongest = 200;
  if (!code.empty()) {
    reply.cause = std::format("the store answers {} {}", reply.status, code.substr(0, kLongest));
    if (!message.empty()) reply.cause += std::format(" ({})", message.substr(0, kLongest));
  } else if (reply.status >= 300) {
    reply.cause =
        std::format("the store answers {} {}", reply.status, aws_http_status_text(reply.status));
  } else {
    reply.cause = aws_error_str(result.error_code);
  }
  reply.lost = code == "InvalidAccessKeyId" || code == "SignatureDoesNotMatch" ||
               code == "ExpiredToken" || code == "NoSuchBucket";
}

}  // namespace sluice::cli
