#include "client/call_failure.h"

#include <gmock/gmock.h>

namespace sluice::client {
namespace {

TEST(CallFailureTest, NamesWhatIsWrongWithAnAddress) {
  const auto explained = [](const std::string& address) {
    return ExplainFailure({.address = address}, {grpc::UNAVAILABLE, "refused"});
  };
  EXPECT_THAT(explained("gpu1"), ::testing::EndsWith("443; give HOST:PORT (refused)"));
  EXPECT_THAT(explained("HTTP://gpu1:50051"), ::testing::EndsWith("not a URL (refused)"));
  EXPECT_EQ(explained("gpu1:50051"), "cannot reach a server at gpu1:50051: refused");
}

}  // namespace
}  // namespace sluice::client
