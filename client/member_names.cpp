#include "client/member_names.h"

#include <absl/strings/ascii.h>
#include <google/protobuf/descriptor.h>

#include <algorithm>
#include <array>
#include <format>
#include <utility>

#include "common/base/advice.h"
#include "common/base/fields.h"
#include "common/base/text.h"
#include "proto/failure.h"

namespace sluice::client {
namespace {

struct Member {
  std::string_view field;
  std::string_view name;
};

constexpr auto kMembers = std::to_array<Member>({
    {fields::kSteps, "Recipe::steps"},
    {fields::kImplementation, "Options::implementation"},
    {fields::kBorder, "Options::border"},
    {fields::kBorderValue, "Options::border_value"},
    {fields::kAlpha, "Options::alpha"},
    {fields::kOutputType, "Options::output_type"},
    {fields::kNodata, "Options::nodata"},
    {fields::kPalette, "Options::palette"},
    {fields::kFrames, "Options::frames"},
    {fields::kExtensions, "Options::extensions"},
    {fields::kKeepType, "Options::keep_type"},
    {fields::kLinear, "Options::linear"},
    {fields::kProfile, "Options::profile"},
    {fields::kVolume, "Options::volume"},
    {fields::kFormat, "Encoding::format"},
    {fields::kQuality, "Encoding::quality"},
    {fields::kStrip, "Encoding::strip"},
    {fields::kSubsampling, "Encoding::subsampling"},
    {fields::kProgressive, "Encoding::progressive"},
    {fields::kPngLevel, "Encoding::png_level"},
    {fields::kTiffCompression, "Encoding::tiff_compression"},
    {fields::kAlso, "Recipe::also"},
    {fields::kAddress, "ClientOptions::address"},
    {fields::kTls, "ClientOptions::tls"},
    {fields::kTlsCa, "ClientOptions::tls_ca"},
    {fields::kTlsClientCert, "ClientOptions::tls_client_cert"},
    {fields::kTlsClientKey, "ClientOptions::tls_client_key"},
    {fields::kTlsName, "ClientOptions::tls_name"},
    {fields::kTokenFile, "ClientOptions::token_file"},
});

// SampleType::kU8 for SAMPLE_TYPE_U8. The library's enums are named as the proto's are.
std::string EnumeratorFor(const google::protobuf::EnumValueDescriptor& entry) {
  const std::size_t prefix = entry.type()->value(0)->name().rfind('_') + 1;  // Before UNSPECIFIED.
  const std::string name = Lower(std::string_view(entry.name()).substr(prefix));
  std::string word;
  for (const std::string_view part : Split(name, '_')) {
    word.append(1, absl::ascii_toupper(part.front())).append(part.substr(1));
  }
  if (word == "Packbits") word = "PackBits";
  return std::format("{}::k{}", entry.type()->name(), word);
}

class MemberSpelling final : public Spelling {
 public:
  [[nodiscard]] std::string Setting(std::string_view field) const override {
    const auto* member = std::ranges::find(kMembers, field, &Member::field);
    return std::string(member == kMembers.end() ? field : member->name);
  }
  [[nodiscard]] std::string_view Separator() const override { return " = "; }
  [[nodiscard]] std::string Value(std::string_view field, const std::string& value) const override {
    if (field == fields::kImplementation) return std::format("\"{}\"", value);
    const auto* entry = wire::FindEnumValue(field, value);
    return entry != nullptr ? EnumeratorFor(*entry) : value;
  }
};

}  // namespace

Status WithMemberNames(Status status) { return WithAdvice(std::move(status), MemberSpelling()); }

}  // namespace sluice::client
