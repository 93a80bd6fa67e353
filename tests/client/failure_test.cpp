// A failure's way from a server's throw, over the wire, to the C++ library's user.
#include "proto/failure.h"

#include <gmock/gmock.h>

#include <fstream>
#include <sstream>

#include "client/call_failure.h"
#include "client/member_names.h"
#include "common/base/advice.h"
#include "tests/client/recipe_fields.h"

namespace sluice {
namespace {

Status CannotHold() {
  return {Reason::kFormatCannotHold,
          "JPEG cannot hold i16 samples",
          "encoding.format",
          {{"options.output_type", {"u8"}}, {"encoding.format", {"png", "tif"}}}};
}

constexpr const char* kInMemberNames =
    "JPEG cannot hold i16 samples; use Options::output_type = SampleType::kU8, or "
    "Encoding::format = Format::kPng or Format::kTiff";

std::string AdviceFor(std::vector<Suggestion> suggestions) {
  return client::WithMemberNames({.message = "x", .suggestions = std::move(suggestions)}).message;
}

TEST(FailureTest, HasTheProtosNamesOnTheWire) {
  const v1::Failure failure = wire::ToProto(CannotHold());
  EXPECT_EQ(failure.message(),
            "JPEG cannot hold i16 samples; use options.output_type = SAMPLE_TYPE_U8, or "
            "encoding.format = FORMAT_PNG or FORMAT_TIFF");
  EXPECT_EQ(failure.cause(), "JPEG cannot hold i16 samples");
  EXPECT_EQ(failure.field(), "encoding.format");
  EXPECT_THAT(failure.suggestions(1).values(), testing::ElementsAre("FORMAT_PNG", "FORMAT_TIFF"));
}

TEST(FailureTest, OfAnImageReachesTheUserInMemberNames) {
  const Status status = client::WithMemberNames(wire::FromProto(wire::ToProto(CannotHold())));
  EXPECT_EQ(status.message, kInMemberNames);
  EXPECT_EQ(status.reason, Reason::kFormatCannotHold);
  EXPECT_EQ(status.field, "encoding.format");
  EXPECT_EQ(status.suggestions, CannotHold().suggestions);
}

TEST(FailureTest, OfARecipeReachesTheUserAsABadRequest) {
  const Status status = client::ExplainFailure({}, wire::ToGrpc(CannotHold()));
  EXPECT_EQ(status.message, kInMemberNames);
  EXPECT_EQ(status.reason, Reason::kBadRequest);
  EXPECT_EQ(status.field, "encoding.format");
  EXPECT_EQ(status.suggestions, CannotHold().suggestions);
}

TEST(FailureTest, FromAServerWithoutSuggestionsKeepsItsWords) {
  const std::string words = "JPEG cannot hold i16 samples; use --type u8, or --format tif";
  v1::Failure failure;
  failure.set_reason(v1::REASON_FORMAT_CANNOT_HOLD);
  failure.set_message(words);
  EXPECT_EQ(client::WithMemberNames(wire::FromProto(failure)).message, words);
  EXPECT_EQ(client::ExplainFailure({}, {grpc::INVALID_ARGUMENT, words}).message, words);
  EXPECT_EQ(client::ExplainFailure({}, {grpc::INVALID_ARGUMENT, words, "\xff"}).message, words);
}

TEST(FailureTest, FromALaterServerKeepsTheNamesThatAreNew) {
  v1::Failure failure = wire::ToProto(CannotHold());
  failure.mutable_suggestions(0)->set_field("options.gamut");
  failure.mutable_suggestions(1)->set_values(0, "FORMAT_LATER");
  EXPECT_THAT(client::WithMemberNames(wire::FromProto(failure)).message,
              testing::EndsWith("; use options.gamut = SAMPLE_TYPE_U8, or "
                                "Encoding::format = FORMAT_LATER or Format::kTiff"));
}

TEST(FailureTest, WithALongMessageGoesWithoutDetails) {
  Status status = CannotHold();
  status.message.assign(2000, 'x');
  const grpc::Status call = wire::ToGrpc(status);
  EXPECT_THAT(call.error_message(), testing::EndsWith("or FORMAT_TIFF"));
  EXPECT_EQ(call.error_details(), "");
}

TEST(FailureTest, KeepsItsAdviceUnderAContext) {
  const Status advised = client::WithMemberNames(CannotHold());
  EXPECT_EQ(client::WithMemberNames(WithContext("line 3", advised)).message,
            std::string("line 3: ") + kInMemberNames);
}

TEST(FailureTest, ChangesItsVerbWithTheKindOfSuggestion) {
  EXPECT_EQ(AdviceFor({{"options.alpha", {"plain"}}, {"options.implementation"}}),
            "x; use Options::alpha = AlphaMode::kPlain, or choose another Options::implementation");
  EXPECT_EQ(AdviceFor({{"options.implementation", {"cpu"}}, {"encoding.quality", {"90"}}}),
            "x; use Options::implementation = \"cpu\", or Encoding::quality = 90");
}

// The names are made by rule from the proto's, so the headers are the independent witness.
TEST(FailureTest, NamesOnlyMembersAndEnumeratorsThatTheHeadersHave) {
  std::ostringstream headers;
  for (const char* name : {"image.h", "recipe.h"}) {
    headers << std::ifstream(std::string(SLUICE_PUBLIC_HEADERS "/") + name).rdbuf();
  }
  const auto last_name = [](const std::string& text) { return text.substr(text.rfind(':') + 1); };
  for (const auto& [field, setting] : RecipeFields()) {
    EXPECT_THAT(headers.str(),
                testing::ContainsRegex(" " + last_name(AdviceFor({{field}})) + "[ ;{]"));
    const auto* entries = setting->enum_type();
    for (int i = 1; entries != nullptr && i < entries->value_count(); ++i) {
      v1::Failure failure;
      failure.add_suggestions()->set_field(field);
      failure.mutable_suggestions(0)->add_values(entries->value(i)->name());
      const std::string advice = AdviceFor(wire::FromProto(failure).suggestions);
      EXPECT_THAT(headers.str(), testing::HasSubstr(std::format(" {} = {}", last_name(advice),
                                                                entries->value(i)->number())));
    }
  }
}

}  // namespace
}  // namespace sluice
