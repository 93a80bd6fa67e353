#include "proto/convert.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace sluice {
namespace {

TEST(ConvertTest, AnExactNodataAloneAlsoStatesTheNearestFloat) {
  v1::Recipe sent = wire::ToProto(Recipe{.options = {.exact_nodata = 4294967295}});
  EXPECT_EQ(sent.options().nodata(), 0x1p32F);
  EXPECT_EQ(sent.options().exact_nodata(), 4294967295);
  sent.mutable_options()->clear_nodata();
  EXPECT_EQ(wire::RecipeFromRequest(sent).options.nodata, 0x1p32F);

  sent = wire::ToProto(Recipe{.options = {.nodata = 1, .exact_nodata = -9999}});
  EXPECT_EQ(sent.options().nodata(), -9999);
  EXPECT_FALSE(sent.options().has_exact_nodata());
}

TEST(ConvertTest, EqualReferencesAreSentOnce) {
  const auto step = [](const char* file) {
    return Step{.references = {{"dark", std::make_shared<std::string>(file)}}};
  };
  const Recipe recipe{.steps = {step("one"), step(""), step("two")},
                      .also = {{.steps = {step("two"), step(""), step("one")}}}};
  EXPECT_THAT(wire::ReferenceFilesOf(recipe), testing::ElementsAre("one", "two"));
  AnnouncedFiles files;
  wire::RecipeFromRequest(wire::ToProto(recipe), &files);
  EXPECT_THAT(files.lengths, testing::ElementsAre(3, 3));
  EXPECT_THAT(files.named, testing::ElementsAre(0, 1, 1, 0));
}

}  // namespace
}  // namespace sluice
