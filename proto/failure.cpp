#include "proto/failure.h"

#include <google/protobuf/descriptor.h>

#include <algorithm>
#include <array>
#include <cstddef>

#include "common/base/advice.h"
#include "common/base/fields.h"
#include "common/base/names.h"
#include "common/base/text.h"

namespace sluice::wire {
namespace {

using google::protobuf::EnumDescriptor;
using google::protobuf::EnumValueDescriptor;

constexpr std::string_view kFailureTypeUrl = "type.googleapis.com/sluice.v1.Failure";
// The details travel as metadata, in base64, and a client drops a status whose metadata is past
// 8 KiB. A longer status goes without them, so that its message arrives.
constexpr std::size_t kMaxDetailsBytes = 3072;

// A setting whose values are an enum's. Sluice's enum and the proto's have the same numbers.
struct EnumSetting {
  std::string_view field;
  const EnumDescriptor* (*descriptor)();
  std::string (*short_name)(int number);
};

template <class Enum>
std::string ShortName(int number) {
  return Name(static_cast<Enum>(number));
}

constexpr std::array<EnumSetting, 8> kEnumSettings{{
    {fields::kBorder, v1::Border_descriptor, ShortName<Border>},
    {fields::kAlpha, v1::AlphaMode_descriptor, ShortName<AlphaMode>},
    {fields::kPalette, v1::PaletteMode_descriptor, ShortName<PaletteMode>},
    {fields::kFrames, v1::FrameMode_descriptor, ShortName<FrameMode>},
    {fields::kOutputType, v1::SampleType_descriptor, ShortName<SampleType>},
    {fields::kFormat, v1::Format_descriptor, ShortName<Format>},
    {fields::kSubsampling, v1::Subsampling_descriptor, ShortName<Subsampling>},
    {fields::kTiffCompression, v1::TiffCompression_descriptor, ShortName<TiffCompression>},
}};

const EnumSetting* FindEnumSetting(std::string_view field) {
  const auto* found = std::ranges::find(kEnumSettings, field, &EnumSetting::field);
  return found == kEnumSettings.end() ? nullptr : found;
}

class ProtoSpelling final : public Spelling {
 public:
  [[nodiscard]] std::string Setting(std::string_view field) const override {
    return std::string(field);
  }
  [[nodiscard]] std::string_view Separator() const override { return " = "; }
  [[nodiscard]] std::string Value(std::string_view field, const std::string& value) const override {
    const EnumValueDescriptor* entry = FindEnumValue(field, value);
    return entry != nullptr ? std::string(entry->name()) : value;
  }
};

std::string ValueFromProto(std::string_view field, const std::string& value) {
  const EnumSetting* setting = FindEnumSetting(field);
  if (setting == nullptr) return value;
  const EnumValueDescriptor* entry = setting->descriptor()->FindValueByName(value);
  return entry != nullptr ? setting->short_name(entry->number()) : value;
}

grpc::StatusCode CodeFor(Reason reason) {
  switch (reason) {
    case Reason::kOk:
      return grpc::OK;
    case Reason::kTooLarge:
    case Reason::kOutOfMemory:
      return grpc::RESOURCE_EXHAUSTED;
    case Reason::kDeviceFault:
    case Reason::kUnavailable:
      return grpc::UNAVAILABLE;
    case Reason::kInternal:
      return grpc::INTERNAL;
    default:
      return grpc::INVALID_ARGUMENT;
  }
}

}  // namespace

v1::Failure ToProto(const Status& status) {
  const ProtoSpelling spelling;
  const Status advised = WithAdvice(status, spelling);
  v1::Failure failure;
  failure.set_reason(static_cast<v1::Reason>(status.reason));
  failure.set_retryable(status.retryable());
  // A codec may quote the file, and a string that is not UTF-8 would end the whole stream.
  failure.set_message(Printable(advised.message));
  failure.set_cause(Printable(advised.cause));
  failure.set_field(status.field);
  for (const auto& [field, values] : status.suggestions) {
    v1::Suggestion& suggestion = *failure.add_suggestions();
    suggestion.set_field(field);
    for (const std::string& value : values) {
      suggestion.add_values(Printable(spelling.Value(field, value)));
    }
  }
  return failure;
}

Status FromProto(const v1::Failure& failure) {
  Status status{.reason = static_cast<Reason>(failure.reason()),
                .message = failure.message(),
                .field = failure.field(),
                .cause = failure.cause()};
  if (status.ok()) status.reason = Reason::kInternal;
  for (const v1::Suggestion& suggestion : failure.suggestions()) {
    Suggestion& added = status.suggestions.emplace_back(Suggestion{.field = suggestion.field()});
    for (const std::string& value : suggestion.values()) {
      added.values.push_back(ValueFromProto(added.field, value));
    }
  }
  return status;
}

grpc::Status ToGrpc(const Status& status) {
  if (status.ok()) return grpc::Status::OK;
  const grpc::StatusCode code = CodeFor(status.reason);
  const v1::Failure failure = ToProto(status);
  v1::CallStatus details;
  details.set_code(code);
  details.set_message(failure.message());
  v1::StatusDetail& detail = *details.add_details();
  detail.set_type_url(kFailureTypeUrl);
  detail.set_value(failure.SerializeAsString());
  if (details.ByteSizeLong() > kMaxDetailsBytes) return {code, failure.message()};
  return {code, failure.message(), details.SerializeAsString()};
}

std::optional<Status> FromGrpc(const grpc::Status& status) {
  v1::CallStatus details;
  if (!details.ParseFromString(status.error_details())) return std::nullopt;
  for (const v1::StatusDetail& detail : details.details()) {
    v1::Failure failure;
    if (detail.type_url() == kFailureTypeUrl && failure.ParseFromString(detail.value())) {
      return FromProto(failure);
    }
  }
  return std::nullopt;
}

const EnumValueDescriptor* FindEnumValue(std::string_view field, const std::string& value) {
  const EnumSetting* setting = FindEnumSetting(field);
  if (setting == nullptr) return nullptr;
  const EnumDescriptor& entries = *setting->descriptor();
  for (int i = 1; i < entries.value_count(); ++i) {  // The first is "unspecified".
    if (setting->short_name(entries.value(i)->number()) == value) return entries.value(i);
  }
  return nullptr;
}

}  // namespace sluice::wire
