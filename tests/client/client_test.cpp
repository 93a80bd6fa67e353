#include "sluice/client.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <future>
#include <latch>
#include <map>
#include <set>
#include <thread>

#include "client/addresses.h"
#include "client/backoff.h"
#include "common/base/text.h"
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
constexpr auto kBlockedTime = 100ms;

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

TEST(ClientTest, GivesEachExtraResultOnceWhereAStreamBreaksBetweenThem) {
  FakeServer server(
      [](const Arrival& it) { return it.stream == 0 ? Reaction::kBreakStream : Reaction::kEcho; });
  Recipe recipe = RecipeOf("echo");
  recipe.also.resize(2);
  Job job = Client({.address = server.address()}).Start(recipe, {.streams = 1});
  Input input = Image(7, "seven");
  input.results = {3};
  EXPECT_THAT([&] { job.Submit(input); }, ThrowsError(Reason::kBadRequest, "from 0 to 2"));
  input.results = {0, 2};
  job.Submit(input);
  job.Close();
  const Result result = NextOf(job);
  EXPECT_EQ(Text(result.bytes), "seven");
  ASSERT_EQ(result.also.size(), 2);
  EXPECT_TRUE(result.also[0].left_out);
  EXPECT_EQ(Text(result.also[1].bytes), "1");
  EXPECT_EQ(result.also[1].report.id, 7);
  EXPECT_FALSE(job.Next());
}

TEST(ClientTest, SendsNoSettingThatTheServerWouldIgnore) {
  const FakeServer server;
  const Client client({.address = server.address()});
  Recipe recipe = RecipeOf("old");
  Job job = client.Start(recipe);
  recipe.options.linear = true;
  EXPECT_THAT([&] { return client.Start(recipe); },
              ThrowsError(Reason::kBadRequest, "too old for linear light"));
  job.Submit({.recipe = {.options = recipe.options}});
  EXPECT_EQ(NextOf(job).report.status.field, "options.linear");
  ExpectEchoes(FilterAll(job, 2));
  EXPECT_EQ(server.arrivals().size(), 2);
}

TEST(ClientTest, ChecksHealth) {
  FakeServer server;
  const Client client({.address = server.address()});
  EXPECT_NO_THROW(client.CheckHealth());
  server.StopServing();
  EXPECT_THAT([&] { client.CheckHealth(); }, ThrowsError(Reason::kUnavailable, "not serving"));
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

TEST(BackoffTest, DoublesWithJitterUpToItsBound) {
  for (const auto& [failures, most] :
       {std::pair{1, 100ms}, {2, 200ms}, {5, 1600ms}, {99, 2000ms}}) {
    std::set<std::chrono::milliseconds> pauses;
    for (int i = 0; i < 100; ++i) pauses.insert(client::Backoff(failures));
    EXPECT_GE(*pauses.begin(), most / 2);
    EXPECT_LE(*pauses.rbegin(), most);
    EXPECT_GT(pauses.size(), 10);
  }
}

TEST(JobTest, ResendsARetryableFailureAfterAPause) {
  std::atomic<int> arrivals = 0;
  const FakeServer server([&](const Arrival&) {
    return ++arrivals <= 2 ? Reaction::kRunOutOfMemory : Reaction::kEcho;
  });
  Job job = Start(server);
  const Clock::time_point start = Clock::now();
  ExpectEchoes(FilterAll(job, 1));
  EXPECT_GE(Clock::now() - start, 50ms + 100ms);
}

TEST(JobTest, ARetryableFailureThatLastsKeepsItsReason) {
  const FakeServer server([](const Arrival& arrival) {
    return arrival.bytes == NameOf(2) ? Reaction::kFaultDevice : Reaction::kEcho;
  });
  Job job = Start(server);
  auto results = FilterAll(job, 20);
  const Status status = results.extract(2).mapped().report.status;
  EXPECT_EQ(status.reason, Reason::kDeviceFault);
  EXPECT_THAT(status.message, HasSubstr("the GPU fell (sent alone 3 times"));
  ExpectEchoes(results);
}

TEST(JobTest, OneAttemptMeansNoResending) {
  const FakeServer server(Always(Reaction::kIgnore));
  Job job = Start(server, {.max_attempts = 1});
  for (const auto& [id, result] : FilterAll(job, 10)) EXPECT_FALSE(result.report.status.ok());
  EXPECT_EQ(server.arrivals().size(), 10);
}

TEST(JobTest, AnImageThatKillsTheServerFailsAlone) {
  FakeServer server([&](const Arrival& arrival) {
    if (arrival.bytes != NameOf(100)) return Reaction::kEcho;
    server.Crash();
    return Reaction::kBreakStream;
  });
  Job job = Start(server, {.max_images = 64});
  auto results = FilterAll(job, 1000);
  EXPECT_THAT(results.extract(100).mapped().report.status.message, HasSubstr("kills the server"));
  ExpectEchoes(results);
  EXPECT_THAT(StreamsOf(server, 100), testing::SizeIs(AllOf(testing::Ge(3), testing::Le(5))));
}

TEST(JobTest, LossesInCompanyDoNotCountAndTheJobFillsUpAgain) {
  constexpr int kImages = 8;
  // It answers no image of the first round until it has crashed twice under all of them.
  std::atomic<int> arrivals = 0;
  std::atomic<bool> holds = true;
  FakeServer server([&](const Arrival&) {
    if (!holds) return Reaction::kEcho;
    const int number = ++arrivals;
    if (number == 2 * kImages) holds = false;
    if (number == kImages || number == 2 * kImages) server.Crash();
    return Reaction::kIgnore;
  });
  Job job = Start(server, {.streams = 1, .max_attempts = 2});
  for (int id = 0; id < kImages; ++id) job.Submit(Image(id, NameOf(id)));
  for (int id = 0; id < kImages; ++id) EXPECT_TRUE(NextOf(job).report.status.ok());

  holds = true;
  const std::size_t before = server.arrivals().size();
  for (int id = 0; id < kImages - 1; ++id) job.Submit(Image(id, "never answered"));
  while (server.arrivals().size() < before + kImages - 1) std::this_thread::sleep_for(1ms);
}

TEST(JobTest, GoesOnWithTheStreamsThatTheServerAllows) {
  FakeServer server;
  server.LimitStreams(1);
  Job job = Start(server, {.max_images = 16, .max_attempts = 1});
  while (server.refused_streams() < 3) {
    job.Submit(Image(0, "x"));
    EXPECT_TRUE(NextOf(job).report.status.ok());
  }
  ExpectEchoes(FilterAll(job, 200));
}

TEST(JobTest, WaitsForABusyServerUpToTheBound) {
  FakeServer server;
  server.LimitStreams(0);
  EXPECT_THAT([&] { return Start(server, {.reconnect_timeout = 0ms}); },
              ThrowsError(Reason::kUnavailable, "is busy: past --max-streams"));
  auto starting = std::async(std::launch::async, [&] { return Start(server); });
  while (server.refused_streams() < 3) std::this_thread::sleep_for(1ms);
  server.LimitStreams(1);
  Job job = starting.get();
  ExpectEchoes(FilterAll(job, 1));
}

Job StartOn(const std::vector<std::string>& addresses, const JobOptions& options = {}) {
  return Client({.address = Join(addresses, ",")}).Start(RecipeOf("echo"), options);
}

TEST(ServerListTest, EveryServerGetsAsManyStreams) {
  const std::deque<FakeServer> servers(3);
  for (const int streams : {1, 4}) {
    Job job = StartOn({servers[0].address(), servers[1].address(), servers[2].address()},
                      {.streams = streams});
    EXPECT_EQ(job.streams(), streams == 1 ? 3 : 6);
  }
  // Each stream takes its share of the images, and as they are not answered, no more.
  std::deque<FakeServer> mute;
  std::vector<std::string> addresses;
  addresses.reserve(5);
  for (int i = 0; i < 5; ++i) {
    addresses.push_back(mute.emplace_back(Always(Reaction::kIgnore)).address());
  }
  Job job = StartOn(addresses, {.streams = 2, .max_images = 50});
  for (int id = 0; id < 50; ++id) job.Submit(Image(id, NameOf(id)));
  for (const FakeServer& server : mute) {
    while (server.arrivals().size() < 10) std::this_thread::sleep_for(1ms);
  }
  for (const FakeServer& server : mute) EXPECT_EQ(server.arrivals().size(), 10);
}

TEST(ServerListTest, ADeadServerCostsNoImageAndGetsWorkOnceItIsBack) {
  const FakeServer alive;
  std::optional<FakeServer> other(std::in_place);
  const std::string address = other->address();
  other.reset();
  Job job = StartOn({alive.address(), address}, {.streams = 2, .max_attempts = 1});
  const auto server_of_next = [&] {
    job.Submit(Image(0, "x"));
    const Result result = NextOf(job);
    EXPECT_TRUE(result.report.status.ok());
    return result.server;
  };
  for (int i = 0; i < 100; ++i) EXPECT_EQ(server_of_next(), alive.address());
  other.emplace(Always(Reaction::kEcho), address);
  const Clock::time_point start = Clock::now();
  while (server_of_next() != address) std::this_thread::sleep_for(10ms);
  EXPECT_LT(Clock::now() - start, JobOptions().stream_lifetime / 2);
}

TEST(ServerListTest, AServerThatRefusesOrFailsIsPassedOver) {
  FakeServer busy;
  busy.LimitStreams(0);
  busy.StopServing();
  const FakeServer faulty(Always(Reaction::kFaultDevice));
  const FakeServer sound;
  for (int i = 0; i < 8; ++i)
    Client({.address = busy.address() + "," + sound.address()}).CheckHealth();
  Job job = StartOn({busy.address(), faulty.address(), sound.address()}, {.streams = 3});
  ExpectEchoes(FilterAll(job, 6));
}

TEST(AddressesTest, RotatesAListOfBothFamilies) {
  const client::Addresses addresses("127.0.0.1:1, [::1]:2");
  const std::set<std::string> targets{addresses.RouteFor(0).target, addresses.RouteFor(1).target};
  EXPECT_THAT(targets, testing::UnorderedElementsAre("ipv6:[::ffff:127.0.0.1]:1,[::1]:2",
                                                     "ipv6:[::1]:2,[::ffff:127.0.0.1]:1"));
  for (const int place : {0, 1}) {
    EXPECT_EQ(addresses.RouteFor(place, "127.0.0.1:1").authority, "[::1]:2");
  }
  EXPECT_EQ(client::Addresses("dns:///localhost:1").RouteFor(0).authority, "localhost:1");
  EXPECT_EQ(client::Addresses("unix:/a").RouteFor(1).target, "unix:/a");
}

TEST(AddressesTest, NamesAnEntryThatIsNoAddress) {
  for (const std::string entry : {"", "localhost", "::1", "localhost:65536", "unix:/a:1"}) {
    EXPECT_THAT([&] { return client::Addresses("127.0.0.1:1," + entry); },
                ThrowsError(Reason::kBadOption, "'" + entry + "'"));
  }
}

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
  std::this_thread::sleep_for(kBlockedTime);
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
  EXPECT_EQ(third.wait_for(kBlockedTime), std::future_status::timeout);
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
  EXPECT_EQ(third.wait_for(kBlockedTime), std::future_status::timeout);
  may_answer.count_down();
  EXPECT_TRUE(third.get());
}

TEST(JobTest, StopsReceivingWhileLargeResultsAwaitCollection) {
  constexpr std::size_t kImages = 200;
  const FakeServer server(Always(Reaction::kEchoMebibyte));
  Job job = Start(server, {.streams = 1, .max_bytes = 1 << 20});
  for (std::size_t id = 0; id < kImages; ++id) job.Submit(Image(id, "small"));
  std::this_thread::sleep_for(5 * kBlockedTime);
  EXPECT_LT(server.arrivals().size(), kImages / 2);
  for (std::size_t id = 0; id < kImages; ++id) EXPECT_EQ(NextOf(job).bytes.size(), 1 << 20);
}

TEST(JobTest, CancelReleasesBlockedCallers) {
  const FakeServer server(Always(Reaction::kIgnore));
  Job job = Start(server, {.max_images = 1});
  job.Submit(Image(0, "never answered"));
  std::future<bool> submitted = SubmitAside(job, "no room");
  auto next = std::async(std::launch::async, [&] { return job.Next(); });
  EXPECT_EQ(next.wait_for(kBlockedTime), std::future_status::timeout);
  job.Cancel();
  EXPECT_FALSE(submitted.get());
  EXPECT_FALSE(next.get());
}

}  // namespace
}  // namespace sluice
