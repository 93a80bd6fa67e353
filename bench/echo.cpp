// A bare gRPC echo between two processes: the peer that Sluice's transport is measured against.
// It borrows Sluice's messages and nothing else, so it has gRPC's default windows and frames.

#include <grpcpp/grpcpp.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <format>
#include <future>
#include <iostream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "sluice/v1/sluice.grpc.pb.h"

namespace sluice::bench {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr std::size_t kChunkBytes = std::size_t{1} << 20;
constexpr std::chrono::seconds kGrace{30};  // Past its time, a call is taken to hang.
constexpr double kWarmUpShare = 0.25;

class Echo final : public v1::FilterService::Service {
  grpc::Status Filter(
      grpc::ServerContext* /*context*/,
      grpc::ServerReaderWriter<v1::FilterResponse, v1::FilterRequest>* call) override {
    v1::FilterRequest request;
    v1::FilterResponse response;
    while (call->Read(&request)) {
      response.set_chunk(request.chunk());
      if (!call->Write(response)) break;
    }
    return grpc::Status::OK;
  }
};

// Writes its port to `ready`, and serves until it is killed.
[[noreturn]] void Serve(const std::string& address, int ready) {
  Echo echo;
  int port = 0;
  const auto server = grpc::ServerBuilder()
                          .AddListeningPort(address, grpc::InsecureServerCredentials(), &port)
                          .RegisterService(&echo)
                          .BuildAndStart();
  if (server != nullptr && write(ready, &port, sizeof port) == sizeof port) server->Wait();
  _exit(1);
}

// The server, in a child process that ends with this one. Make it before any other use of gRPC.
class Server {
 public:
  // An abstract socket leaves no file behind.
  explicit Server(bool unix_socket)
      : address_(unix_socket ? std::format("unix-abstract:sluice-echo-{}", getpid())
                             : "127.0.0.1:0") {
    std::array<int, 2> ready{};
    const pid_t parent = getpid();
    if (pipe(ready.data()) == 0) process_ = fork();
    if (process_ < 0) throw std::runtime_error("cannot start a process");
    if (process_ == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      if (getppid() != parent) _exit(1);
      Serve(address_, ready[1]);
    }
    close(ready[1]);
    int port = 0;
    const bool listens = read(ready[0], &port, sizeof port) == sizeof port;
    close(ready[0]);
    if (!listens) throw std::runtime_error("cannot listen on " + address_);
    if (!unix_socket) address_ = std::format("127.0.0.1:{}", port);
  }
  ~Server() {
    kill(process_, SIGKILL);
    waitpid(process_, nullptr, 0);
  }

  [[nodiscard]] const std::string& address() const { return address_; }

 private:
  std::string address_;
  pid_t process_ = -1;
};

// A stream on a connection of its own. What ends before `begin` warms up, and is not counted.
struct Trial {
  Trial(const std::string& address, Seconds duration) {
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    stub = v1::FilterService::NewStub(
        grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments));
    const auto length = std::chrono::duration_cast<Clock::duration>(duration);
    context.set_deadline(std::chrono::system_clock::now() + 2 * length + kGrace);
    call = stub->Filter(&context);
    begin = Clock::now() + std::chrono::duration_cast<Clock::duration>(kWarmUpShare * duration);
    end = begin + length;
  }

  void Finish() const {
    const grpc::Status status = call->Finish();
    if (!status.ok()) throw std::runtime_error("the echo failed: " + status.error_message());
  }

  std::unique_ptr<v1::FilterService::Stub> stub;
  grpc::ClientContext context;
  std::unique_ptr<grpc::ClientReaderWriter<v1::FilterRequest, v1::FilterResponse>> call;
  Clock::time_point begin;
  Clock::time_point end;
};

double BytesPerSecond(const std::string& address, Seconds duration) {
  const Trial trial(address, duration);
  std::jthread writer([&] {
    v1::FilterRequest request;
    request.set_chunk(absl::Cord(std::string(kChunkBytes, 'x')));
    while (Clock::now() < trial.end && trial.call->Write(request)) {
    }
    trial.call->WritesDone();
  });
  std::size_t bytes = 0;
  for (v1::FilterResponse response; trial.call->Read(&response);) {
    const Clock::time_point now = Clock::now();
    if (now >= trial.begin && now < trial.end) bytes += response.chunk().size();
  }
  writer.join();
  trial.Finish();
  return static_cast<double>(bytes) / duration.count();
}

double GigabytesPerSecond(const std::string& address, int connections, Seconds duration) {
  std::vector<std::future<double>> rates(connections);
  for (auto& rate : rates) rate = std::async(std::launch::async, BytesPerSecond, address, duration);
  double total = 0;
  for (auto& rate : rates) total += rate.get();
  return total / 1e9;
}

double MedianRoundTripMs(const std::string& address, Seconds duration) {
  const Trial trial(address, duration);
  v1::FilterRequest request;
  request.set_chunk("x");
  v1::FilterResponse response;
  std::vector<double> times;
  for (auto sent = Clock::now(); sent < trial.end || times.empty(); sent = Clock::now()) {
    if (!trial.call->Write(request) || !trial.call->Read(&response)) break;
    if (sent >= trial.begin) times.push_back(Seconds(Clock::now() - sent).count() * 1e3);
  }
  trial.call->WritesDone();
  trial.Finish();
  std::ranges::sort(times);
  return times.at(times.size() / 2);
}

int Main(int argc, char** argv) {
  CLI::App app("Measures a bare gRPC echo between two processes, and prints JSON.", "sluice-echo");
  std::vector<int> connections{1, 4, 8};
  double seconds = 2;
  bool unix_socket = false;
  app.add_option("--connections", connections, "The numbers of connections to measure")
      ->delimiter(',')
      ->check(CLI::Range(1, 64))
      ->capture_default_str();
  app.add_option("--seconds", seconds, "The length of each measurement")
      ->check(CLI::Range(0.01, 60.0))
      ->capture_default_str();
  app.add_flag("--unix", unix_socket, "Use a Unix socket, not loopback TCP");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  const Server server(unix_socket);
  const double round_trip = MedianRoundTripMs(server.address(), Seconds(seconds));
  std::string rates;
  for (const int count : connections) {
    rates += std::format(R"({}"{}": {:.4f})", rates.empty() ? "" : ", ", count,
                         GigabytesPerSecond(server.address(), count, Seconds(seconds)));
  }
  std::cout << std::format(
                   R"({{"transport": "{}", "round_trip_p50_ms": {:.4f}, "gb_per_s": {{{}}}}})",
                   unix_socket ? "unix" : "tcp", round_trip, rates)
            << '\n';
  return 0;
}

}  // namespace
}  // namespace sluice::bench

int main(int argc, char** argv) {
  try {
    return sluice::bench::Main(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "sluice-echo: " << error.what() << '\n';
    return 1;
  }
}
