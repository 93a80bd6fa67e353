#include "sluice/client.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <latch>
#include <map>
#include <set>
#include <thread>

#include "tests/client/fake_server.h"
#include "tests/client/next_of.h"

namespace sluice {
namespace {

using std::chrono_literals::operator""ms;
using testing::AllOf;
using testing::HasSubstr;
using testing::Property;
using testing::Throws;

// Long enough for a call that should block to return if it wrongly does not.
constexpr auto kPatience = 100ms;

auto ThrowsError(Reason reason, const std::string& words) {
  return Throws<Error>(
      AllOf(Property(&Error::reason, reason), Property(&Error::what, HasSubstr(words))));
}

Recipe RecipeOf(const std::string& step) { return {.steps = {{.text = step}}}; }

Job Start(const FakeServer& server, const JobOptions& options = {}) {
  return Client({.address = server.address()}).Start(RecipeOf("echo"), options);
}

Input Image(std::uint64_t id, const std::string& text) {
  const auto bytes = std::as_bytes(std::span(text));
  return {.id = id, .bytes = Bytes({bytes.begin(), bytes.end()})};
}

std::string NameOf(std::uint64_t id) { return "image " + std::to_string(id); }

std::string Text(const Bytes& bytes) {
  const std::vector<std::byte> whole = bytes.ToVector();
  return {reinterpret_cast<const char*>(whole.data()), whole.size()};
}

// Submits `count` images, and checks that each gets one outcome.
std::map<std::uint64_t, Result> FilterAll(Job& job, std::size_t count) {
  const std::jthread submitter([&] {
    for (std::size_t id = 0; id < count; ++id) EXPECT_TRUE(job.Submit(Image(id, NameOf(id))));
    job.Close();
  });
  std::map<std::uint64_t, Result> results;
  while (const std::optional<Result> result = job.Next()) {
    EXPECT_TRUE(results.emplace(result->report.id, *result).second) << result->report.id;
  }
  EXPECT_EQ(results.size(), count);
  return results;
}

void ExpectEchoes(const std::map<std::uint64_t, Result>& results) {
  for (const auto& [id, result] : results) {
    EXPECT_TRUE(result.report.status.ok()) << result.report.status.message;
    EXPECT_EQ(Text(result.bytes), NameOf(id));
  }
}

// The streams on which an image came.
std::vector<int> StreamsOf(const FakeServer& server, std::uint64_t id) {
  std::vector<int> streams;
  for (const Arrival& arrival : server.arrivals()) {
    if (arrival.bytes == NameOf(id)) streams.push_back(arrival.stream);
  }
  return streams;
}

FakeServer::Script Always(Reaction reaction) {
  return [=](const Arrival&) { return reaction; };
}

TEST(ClientTest, AsksForInfoAndFilters) {
  const FakeServer server;
  const Client client({.address = server.address()});
  EXPECT_EQ(client.Info().backend, "fake");
  EXPECT_EQ(client.Info().limits.at(0).value, 7);
  EXPECT_EQ(client.ListFilters().filters.at(0).name, "echo");
}

TEST(ClientTest, NamesAServerThatIsNotThere) {
  const std::string address = "unix:" + testing::TempDir() + "sluice-no-such-folder/socket";
  const Client client({.address = address});
  EXPECT_THAT([&] { return client.Info(); }, ThrowsError(Reason::kUnavailable, address));
  EXPECT_THAT([&] { return client.Start(RecipeOf("echo")); },
              ThrowsError(Reason::kUnavailable, address));
}

TEST(ClientTest, GivesUpOnAServerThatNeverAccepts) {
  const FakeServer server;
  const Client client({.address = server.address(), .timeout = 200ms});
  EXPECT_THAT([&] { return client.Start(RecipeOf("mute")); },
              ThrowsError(Reason::kUnavailable, server.address() + ": no answer within 0.2 s"));
}

TEST(ClientTest, PassesOnTheRefusalOfARecipe) {
  const FakeServer server;
  EXPECT_THAT([&] { return Client({.address = server.address()}).Start(RecipeOf("bad")); },
              ThrowsError(Reason::kBadRequest, "unknown filter 'bad'"));
}

TEST(ClientTest, RefusesAJobThatCouldNeverRun) {
  const FakeServer server;
  EXPECT_THAT([&] { return Start(server, {.max_images = 0}); },
              ThrowsError(Reason::kBadOption, "max_images"));
}

TEST(JobTest, AnswersEveryImageOnceWithoutResending) {
  const FakeServer server;
  Job job = Start(server, {.max_images = 16});
  ExpectEchoes(FilterAll(job, 1000));
  EXPECT_EQ(server.arrivals().size(), 1000);
  EXPECT_FALSE(job.Submit(Image(0, "too late")));
}

TEST(JobTest, GivesEachStreamItsOwnConnection) {
  const FakeServer server;
  Job job = Start(server, {.streams = 3});
  std::map<int, std::string> peer_of_stream;
  for (int tries = 0; tries < 1000 && peer_of_stream.size() < 3; ++tries) {
    job.Submit(Image(0, "x"));
    NextOf(job);
    const Arrival arrival = server.arrivals().back();
    peer_of_stream[arrival.stream] = arrival.peer;
  }
  std::set<std::string> peers;
  for (const auto& [stream, peer] : peer_of_stream) peers.insert(peer);
  EXPECT_EQ(peers.size(), 3);
}

TEST(JobTest, CarriesEmptyAndManyChunkImagesPastTheByteBound) {
  const FakeServer server;
  Job job = Start(server, {.max_bytes = 10});
  std::string large((5 << 20) + 3, '\0');
  std::ranges::generate(large, [n = 0]() mutable { return static_cast<char>(n++ % 251); });
  for (const std::string& bytes : {large, std::string()}) {
    job.Submit(Image(1, bytes));
    const Result result = NextOf(job);
    EXPECT_TRUE(result.report.status.ok());
    EXPECT_TRUE(Text(result.bytes) == bytes);
  }
}

TEST(JobTest, SendsPiecesRawShapeAndOverride) {
  const FakeServer server;
  Job job = Start(server);
  const auto pixels = std::make_shared<const std::string>("abcdef");
  const Bytes::Piece all = std::as_bytes(std::span(*pixels));
  job.Submit({.id = 9,
              .bytes = Bytes({all.last(3), all.first(3)}, pixels),
              .raw = Shape{2, 1, 3},
              .recipe = {.encoding = Encoding{.quality = 55}}});
  EXPECT_EQ(NextOf(job).report.id, 9);
  const Arrival arrival = server.arrivals().at(0);
  EXPECT_EQ(arrival.bytes, "defabc");
  EXPECT_EQ(arrival.raw, (Shape{2, 1, 3}));
  EXPECT_EQ(arrival.recipe.encoding.value_or(Encoding{}).quality, 55);
  EXPECT_FALSE(arrival.recipe.steps);
}

TEST(JobTest, RefusesAnOverrideThatWouldEndTheStream) {
  const FakeServer server;
  Job job = Start(server);
  const auto submit = [&](const Step& step) {
    job.Submit({.recipe = {.steps = std::vector{step}}});
  };
  EXPECT_THAT([&] { submit({.text = "caf\xe9"}); }, ThrowsError(Reason::kBadStep, "UTF-8"));
  const Step huge{"kernel", Taps{1024, 1024, std::vector<float>(1 << 20, 1)}};
  EXPECT_THAT([&] { submit(huge); }, ThrowsError(Reason::kBadStep, "4 MiB"));
  ExpectEchoes(FilterAll(job, 3));
}

TEST(JobTest, ABadImageFailsAloneAndIsNotResent) {
  const FakeServer server([](const Arrival& arrival) {
    return arrival.bytes == NameOf(2) ? Reaction::kFailImage : Reaction::kEcho;
  });
  Job job = Start(server);
  auto results = FilterAll(job, 5);
  EXPECT_EQ(results.extract(2).mapped().report.status.reason, Reason::kCorruptFile);
  ExpectEchoes(results);
  EXPECT_EQ(server.arrivals().size(), 5);
}

class LostResultTest : public testing::TestWithParam<Reaction> {};

TEST_P(LostResultTest, IsResentOnAFreshStream) {
  std::atomic<bool> lost = false;
  const FakeServer server([&](const Arrival& arrival) {
    return arrival.bytes == NameOf(7) && !lost.exchange(true) ? GetParam() : Reaction::kEcho;
  });
  Job job = Start(server);
  ExpectEchoes(FilterAll(job, 50));
  const std::vector<int> streams = StreamsOf(server, 7);
  ASSERT_EQ(streams.size(), 2);
  EXPECT_GT(streams[1], streams[0]);
}

TEST_P(LostResultTest, FailsWhenItsAttemptsAreSpent) {
  const FakeServer server(Always(GetParam()));
  Job job = Start(server, {.max_attempts = 4});
  const Status status = FilterAll(job, 1).at(0).report.status;
  EXPECT_EQ(status.reason, Reason::kUnavailable);
  EXPECT_THAT(status.message, HasSubstr(server.address()));
  EXPECT_EQ(server.arrivals().size(), 4);
}

INSTANTIATE_TEST_SUITE_P(Faults, LostResultTest,
                         testing::Values(Reaction::kIgnore, Reaction::kBreakStream,
                                         Reaction::kBreakMidResult, Reaction::kAnswerUnknownId,
                                         Reaction::kSendTooMuch));

TEST(JobTest, LeavesADrainingStream) {
  const FakeServer server(Always(Reaction::kDrainThenEcho));
  Job job = Start(server, {.streams = 1, .max_images = 1, .max_attempts = 1});
  ExpectEchoes(FilterAll(job, 4));
  for (int id = 0; id < 4; ++id) EXPECT_EQ(StreamsOf(server, id), std::vector{id});
}

TEST(JobTest, ReplacesAStreamAtItsAge) {
  const FakeServer server;
  Job job = Start(server, {.streams = 1, .stream_lifetime = 0ms, .max_attempts = 1});
  ExpectEchoes(FilterAll(job, 4));
  for (int id = 0; id < 4; ++id) EXPECT_EQ(StreamsOf(server, id), std::vector{id + 1});
}

TEST(JobTest, FailsEveryImageOnceTheServerIsGone) {
  std::optional<FakeServer> server(std::in_place);
  const std::string address = server->address();
  Job job = Start(*server, {.max_images = 100, .reconnect_timeout = 100ms});
  server.reset();
  for (const auto& [id, result] : FilterAll(job, 300)) {
    EXPECT_EQ(result.report.status.reason, Reason::kUnavailable);
  }
  EXPECT_THAT(job.connection().message, HasSubstr(address));
}

TEST(JobTest, OutlastsARestartOfTheServer) {
  std::optional<FakeServer> server(std::in_place, Always(Reaction::kIgnore));
  const std::string address = server->address();
  Job job = Start(*server, {.reconnect_timeout = 60'000ms});
  job.Submit(Image(0, NameOf(0)));
  while (server->arrivals().empty()) std::this_thread::sleep_for(1ms);
  server.reset();
  std::this_thread::sleep_for(kPatience);
  server.emplace(Always(Reaction::kEcho), address);
  EXPECT_EQ(Text(NextOf(job).bytes), NameOf(0));
  EXPECT_TRUE(job.connection().ok());
}

std::future<bool> SubmitAside(Job& job, const std::string& bytes) {
  return std::async(std::launch::async, [&job, bytes] { return job.Submit(Image(0, bytes)); });
}

TEST(JobTest, SubmitBlocksUntilAResultIsCollected) {
  const FakeServer server;
  Job job = Start(server, {.max_images = 2});
  job.Submit(Image(0, "one"));
  job.Submit(Image(0, "two"));
  std::future<bool> third = SubmitAside(job, "three");
  EXPECT_EQ(third.wait_for(kPatience), std::future_status::timeout);
  NextOf(job);
  EXPECT_TRUE(third.get());
}

TEST(JobTest, SubmitBlocksUntilBytesAreAnswered) {
  std::latch may_answer(1);
  const FakeServer server([&](const Arrival&) {
    may_answer.wait();
    return Reaction::kEcho;
  });
  Job job = Start(server, {.max_bytes = 10});
  job.Submit(Image(0, "123456"));
  job.Submit(Image(0, "7890"));
  std::future<bool> third = SubmitAside(job, "x");
  EXPECT_EQ(third.wait_for(kPatience), std::future_status::timeout);
  may_answer.count_down();
  EXPECT_TRUE(third.get());
}

TEST(JobTest, StopsReceivingWhileLargeResultsAwaitCollection) {
  constexpr std::size_t kImages = 200;
  const FakeServer server(Always(Reaction::kEchoMebibyte));
  Job job = Start(server, {.streams = 1, .max_bytes = 1 << 20});
  for (std::size_t id = 0; id < kImages; ++id) job.Submit(Image(id, "small"));
  std::this_thread::sleep_for(5 * kPatience);
  EXPECT_LT(server.arrivals().size(), kImages / 2);
  for (std::size_t id = 0; id < kImages; ++id) EXPECT_EQ(NextOf(job).bytes.size(), 1 << 20);
}

TEST(JobTest, CancelReleasesBlockedCallers) {
  const FakeServer server(Always(Reaction::kIgnore));
  Job job = Start(server, {.max_images = 1});
  job.Submit(Image(0, "never answered"));
  std::future<bool> submitted = SubmitAside(job, "no room");
  auto next = std::async(std::launch::async, [&] { return job.Next(); });
  EXPECT_EQ(next.wait_for(kPatience), std::future_status::timeout);
  job.Cancel();
  EXPECT_FALSE(submitted.get());
  EXPECT_FALSE(next.get());
}

}  // namespace
}  // namespace sluice
