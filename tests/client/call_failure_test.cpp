#include "client/call_failure.h"

#include <gmock/gmock.h>

namespace sluice::client {
namespace {

TEST(CallFailureTest, NamesWhatIsWrongWithAnAddress) {
  const auto explained = [](const std::string& address) {
    return ExplainFailure({.address = address}, {grpc::UNAVAILABLE, "refused"}).message;
  };
  EXPECT_THAT(explained("gpu1"), ::testing::EndsWith("443; give HOST:PORT (refused)"));
  EXPECT_THAT(explained("HTTP://gpu1:50051"), ::testing::EndsWith("not a URL (refused)"));
  EXPECT_EQ(explained("gpu1:50051"), "cannot reach a server at gpu1:50051: refused");
}

TEST(CallFailureTest, NamesTheOptionThatWouldHelp) {
  const Status token = ExplainFailure({.address = "gpu1:1"}, {grpc::UNAUTHENTICATED, "no"});
  EXPECT_EQ(token.message, "the server at gpu1:1 needs a token; set ClientOptions::token_file");
  EXPECT_EQ(token.field, "token_file");

  const Status plain = ExplainFailure({.address = "gpu1:1"}, {grpc::UNAVAILABLE, "Socket closed"});
  EXPECT_THAT(plain.message,
              ::testing::EndsWith("; set ClientOptions::tls, or ClientOptions::tls_ca"));
  EXPECT_EQ(plain.field, "tls");
}

}  // namespace
}  // namespace sluice::client
