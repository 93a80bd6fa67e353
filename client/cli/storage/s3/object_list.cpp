#include "client/cli/storage/s3/object_list.h"

#include <absl/cleanup/cleanup.h>
#include <aws/common/uri.h>
#include <pugixml.hpp>

#include <algorithm>
#include <format>
#include <utility>

#include "client/cli/files.h"
#include "client/cli/storage/names.h"
#include "client/cli/storage/s3/crt.h"

namespace sluice::cli {
namespace {

constexpr std::string_view kCannotList = "cannot list it";

// S3 encodes a listed key as a form's field, with + for a space.
std::string DecodedKey(std::string key) {
  std::ranges::replace(key, '+', ' ');
  aws_byte_buf buffer{};
  aws_byte_buf_init(&buffer, aws_default_allocator(), key.size());
  const absl::Cleanup clean_up = [&] { aws_byte_buf_clean_up(&buffer); };
  const aws_byte_cursor text = CursorOf(key);
  return aws_byte_buf_append_decoding_uri(&buffer, &text) == AWS_OP_SUCCESS
             ? std::string(TextOf(aws_byte_cursor_from_buf(&buffer)))
             : key;
}

[[noreturn]] void FailToList(std::string_view cause) {
  throw FileError(FileFault::kUnreadable, std::format("{}: {}", kCannotList, cause));
}

}  // namespace

ObjectList::ObjectList(S3Client& store, std::string prefix)
    : store_(store), prefix_(std::move(prefix)) {
  store_.Open(prefix_);
}

std::optional<ListedObject> ObjectList::Next() {
  while (page_.empty() && token_) FetchPage();
  if (page_.empty()) return std::nullopt;
  ListedObject object = std::move(page_.front());
  page_.pop_front();
  return object;
}

void ObjectList::FetchPage() {
  const std::string token = std::exchange(token_, std::nullopt).value_or("");
  const auto [bucket, prefix] = SplitUrl(prefix_);
  const std::string top = std::format("s3://{}/", bucket);
  std::string text;
  // XML cannot hold every key as it is.
  S3Request request{
      .operation = S3Request::Operation::kListObjects,
      .url = top,
      .query = {{"encoding-type", "url"}, {"list-type", "2"}, {"prefix", std::string(prefix)}},
      .on_data = [&](std::span<const std::byte> bytes) { text += AsText(bytes); }};
  if (!token.empty()) request.query.emplace_back("continuation-token", token);
  store_.Call(std::move(request)).Check(FileFault::kUnreadable, kCannotList);

  pugi::xml_document document;
  const bool parsed = document.load_buffer_inplace(
      text.data(), text.size(), pugi::parse_escapes | pugi::parse_cdata, pugi::encoding_utf8);
  const pugi::xml_node result = document.child("ListBucketResult");
  if (!parsed || result.empty()) FailToList("the store's answer is not a listing");
  const bool encoded = std::string_view(result.child_value("EncodingType")) == "url";
  for (const pugi::xml_node object : result.children("Contents")) {
    const std::string key =
        encoded ? DecodedKey(object.child_value("Key")) : object.child_value("Key");
    if (key.starts_with(prefix))
      page_.push_back({top + key, object.child("Size").text().as_ullong()});
  }
  if (!result.child("IsTruncated").text().as_bool()) return;
  std::string next = result.child_value("NextContinuationToken");
  if (next.empty() || next == token) {
    page_.clear();
    FailToList("the store does not say where its listing goes on");
  }
  token_ = std::move(next);
}

}  // namespace sluice::cli
