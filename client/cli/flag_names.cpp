#include "client/cli/flag_names.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <array>
#include <format>

#include "common/base/fields.h"

namespace sluice::cli {
namespace {

struct Flag {
  std::string_view field;
  std::string_view name;
};

// All but the flag of the output type, in which the commands differ.
constexpr auto kFlags = std::to_array<Flag>({
    {fields::kSteps, "--filter"},
    {fields::kImplementation, "--impl"},
    {fields::kBorder, "--border"},
    {fields::kBorderValue, "--border-value"},
    {fields::kAlpha, "--alpha"},
    {fields::kNodata, "--nodata"},
    {fields::kPalette, "--palette"},
    {fields::kFrames, "--frames"},
    {fields::kExtensions, "--extensions"},
    {fields::kLinear, "--linear"},
    {fields::kProfile, "--icc"},
    {fields::kVolume, "--volume"},
    {fields::kFormat, "--format"},
    {fields::kQuality, "--quality"},
    {fields::kStrip, "--strip"},
    {fields::kSubsampling, "--subsampling"},
    {fields::kProgressive, "--progressive"},
    {fields::kPngLevel, "--png-level"},
    {fields::kTiffCompression, "--tiff-compression"},
    {fields::kAlso, "--also"},
    {fields::kAddress, "--server"},
    {fields::kTls, "--tls"},
    {fields::kTlsCa, "--tls-ca"},
    {fields::kTlsClientCert, "--tls-client-cert"},
    {fields::kTlsClientKey, "--tls-client-key"},
    {fields::kTlsName, "--tls-name"},
    {fields::kTokenFile, "--token-file"},
});

}  // namespace

std::string FlagNames::Setting(std::string_view field) const {
  if (field == fields::kOutputType || field == fields::kKeepType) return std::string(output_type_);
  const auto* flag = std::ranges::find(kFlags, field, &Flag::field);
  return std::string(flag == kFlags.end() ? field : flag->name);
}

std::string FlagNames::Message(const Status& status) const {
  if (!status.suggestions.empty()) return WithAdvice(status, *this).message;
  // A server of release 0.1 sends no suggestions, and writes the flags of `filter` in its message.
  return absl::StrReplaceAll(status.message,
                             {{"; use --type ", std::format("; use {} ", output_type_)}});
}

}  // namespace sluice::cli
