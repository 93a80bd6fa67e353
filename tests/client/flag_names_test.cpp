#include "client/cli/flag_names.h"

#include <gmock/gmock.h>

#include <array>

#include "client/cli/command_line.h"
#include "client/member_names.h"
#include "common/base/fields.h"
#include "tests/client/recipe_fields.h"

namespace sluice::cli {
namespace {

TEST(FlagNamesTest, ReplaceTheLibrarysAdvice) {
  const Status thrown{Reason::kFormatCannotHold,
                      "JPEG cannot hold i16 samples",
                      fields::kFormat,
                      {{fields::kOutputType, {"u8"}}, {fields::kFormat, {"png", "tif"}}}};
  for (const Status& status : {thrown, client::WithMemberNames(thrown)}) {
    EXPECT_EQ(FlagNames::OfFilter().Message(status),
              "JPEG cannot hold i16 samples; use --type u8, or --format png or tif");
    EXPECT_EQ(FlagNames::OfLoad().Message(status),
              "JPEG cannot hold i16 samples; use --output-type u8, or --format png or tif");
  }
}

TEST(FlagNamesTest, AddNothingToTheAdviceOfAServerWithoutSuggestions) {
  const Status status{Reason::kFormatCannotHold, "no; use --type u8, or --format tif"};
  EXPECT_EQ(FlagNames::OfFilter().Message(status), status.message);
  EXPECT_EQ(FlagNames::OfLoad().Message(status), "no; use --output-type u8, or --format tif");
}

TEST(FlagNamesTest, GiveEverySettingAFlagThatItsCommandHas) {
  std::vector<std::string> settings{fields::kAddress,       fields::kTls,          fields::kTlsCa,
                                    fields::kTlsClientCert, fields::kTlsClientKey, fields::kTlsName,
                                    fields::kTokenFile};
  for (const auto& [field, setting] : RecipeFields()) settings.push_back(field);
  for (const auto& [name, flags] :
       {std::pair("filter", FlagNames::OfFilter()), std::pair("load", FlagNames::OfLoad())}) {
    const std::array arguments{"sluice", name, "--help"};
    const std::string help = std::get<PrintCommand>(ParseCommandLine(3, arguments.data())).text;
    for (const std::string& field : settings) {
      EXPECT_THAT(flags.Setting(field), testing::StartsWith("--")) << field;
      EXPECT_THAT(help, testing::ContainsRegex(flags.Setting(field) + "[^-a-z]")) << name;
    }
  }
}

}  // namespace
}  // namespace sluice::cli
