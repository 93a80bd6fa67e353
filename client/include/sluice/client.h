#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sluice/bytes.h"
#include "sluice/image.h"
#include "sluice/info.h"
#include "sluice/recipe.h"
#include "sluice/report.h"
#include "sluice/status.h"

// The C++ client of a Sluice server. Options may gain fields, so set them by name. A Status or an
// Error names the setting at fault in its `field`, and its message says what to change.
namespace sluice {

struct Block;

namespace client {
class Connector;
}

struct ClientOptions {
  // HOST:PORT or unix:PATH. Or a list, over which a job spreads its images: HOST:PORT,HOST:PORT,...
  // or dns:///NAME:PORT, where every address of a name is a server. Proxy settings in the
  // environment are ignored.
  std::string address = "127.0.0.1:50051";
  // The time that a server has to answer a query, or to accept a new stream. A recipe with
  // references gets a minute more, and a second for each MiB of them.
  std::chrono::milliseconds timeout{5000};

  // Each tls_ field implies `tls`. A unix: address stays plain, as it does in the server.
  bool tls = false;
  // PEM files: the CAs to trust instead of the system's, and for mutual TLS this client's identity.
  std::string tls_ca;
  std::string tls_client_cert;
  std::string tls_client_key;
  // The name that the server's certificate must have, where that is not the HOST of its address.
  std::string tls_name;
  // A file with the bearer token. Without TLS, the token crosses the network in the clear.
  std::string token_file;

  [[nodiscard]] bool UsesTls() const;
};

struct JobOptions {
  // Streams that carry images at once, each on a connection of its own. For a list of servers it
  // is rounded up, so that each gets as many.
  int streams = 4;
  // A stream is replaced at this age, so that a balancer can move the work.
  std::chrono::milliseconds stream_lifetime{60'000};
  // The most images that may be between Submit and Next.
  std::size_t max_images = 256;
  // The most bytes in inputs that have no result yet, and separately in results that await Next. An
  // image that is larger passes alone.
  std::size_t max_bytes = std::size_t{256} << 20;
  // How often an image is sent, where it keeps being lost: its stream ends without its result, or
  // its failure is retryable. A loss counts only if no other image of the job was in flight, as
  // another may have killed the server. After two losses an image is sent alone. 1: never resend.
  int max_attempts = 3;
  // How long images wait for a server that has gone away, or that has no stream to spare.
  std::chrono::milliseconds reconnect_timeout{30'000};
  // The size of the region of memory to share with a server at a unix: address that allows it.
  // Images that do not fit in it cross the socket. Zero: share nothing.
  std::size_t shared_bytes = std::size_t{256} << 20;
};

struct Input {
  // Comes back as Report::id. It need not be unique.
  std::uint64_t id = 0;
  // An image file, or pixels of the shape `raw`. They are not copied, but held until the result.
  Bytes bytes;
  std::optional<Shape> raw;
  // What differs from the job's recipe. Where the server refuses it, this image fails alone.
  RecipeOverride recipe;
  // Which results are wanted, in rising order: 0 is the recipe's own, and 1 the first of its
  // `also`. Empty: all.
  std::vector<int> results{};
  // For the `sluice` command, which sends an image that is too large in parts.
  std::shared_ptr<const Block> block{};
};

struct Result {
  Report report;
  // A file or raw pixels, as report.format says. Empty unless report.status is ok. Bytes in
  // the shared region keep their part of it until they are dropped, and may outlive the job.
  Bytes bytes;
  // Neither the input nor the result crossed the socket.
  bool shared = false;
  // With a list of servers, the IP:PORT that answered. Each server has its own clock for spans.
  std::string server;
  // One for each of Recipe::also, with a status of its own. They have no `also` themselves.
  std::vector<Result> also{};
  // Input::results did not ask for it, so it has neither bytes nor a failure.
  bool left_out = false;

  // By the numbers of Input::results.
  [[nodiscard]] Result& at(std::size_t index) { return index == 0 ? *this : also.at(index - 1); }
};

// Images on their way through a server. Unless the job is cancelled, each one that Submit took gets
// exactly one Result, whatever becomes of the server: once max_attempts or reconnect_timeout is
// spent, the reason is kUnavailable or the server's last. A server that freezes is noticed within a
// minute.
//
// Any number of threads may call any of the methods at once. Call Next on other threads than
// Submit: one thread that does both blocks for ever if it submits past the bounds in JobOptions.
class Job {
 public:
  // A job that was moved from can only be destroyed or assigned to.
  Job(Job&& other) noexcept;
  Job& operator=(Job&& other) noexcept;
  // Cancels. No other call may be in progress.
  ~Job();

  // Memory for an input: in the shared region where it fits, so that Submit need not copy it, and
  // else on the heap. Buffers get half of the region at most. Never blocks. The same bytes may be
  // submitted many times at once.
  [[nodiscard]] Buffer Allocate(std::size_t size);

  // Queues an image, and blocks until the bounds allow it. Returns false, without taking it, once
  // the job is closed or cancelled. Throws, without taking it, where its recipe cannot be put in a
  // message: kBadStep for text that is not UTF-8 and for 4 MiB of taps and references. Throws
  // kBadRequest for `results` that the job's recipe lacks.
  bool Submit(Input input);

  // Says that no more images will come. Those submitted go on.
  void Close();

  // Blocks for the next result, in the order in which images finish. Returns nothing once the job
  // is cancelled, or is closed and has given every result.
  [[nodiscard]] std::optional<Result> Next();

  // Abandons all images and results, and releases every caller that is blocked.
  void Cancel();

  // The state of the job's connections. It is not ok from the time that reconnect_timeout is spent
  // until a stream opens again. The job tries to open one for every further image.
  [[nodiscard]] Status connection() const;

  // The number of streams: JobOptions::streams, after any rounding up.
  [[nodiscard]] int streams() const;

 private:
  friend class Client;
  class Pool;

  Job(const client::Connector& connector, Recipe recipe, const JobOptions& options);

  std::unique_ptr<Pool> pool_;
};

// The way to one server, or to a list of them. Thread-safe. Each method connects anew, and throws
// kUnavailable, naming the address and the cause, where the server cannot be reached, refuses
// access or does not answer within the timeout. Of a list of servers, any one will do.
class Client {
 public:
  // Reads the files that `options` name. Throws kBadOption for those, and for a malformed list.
  explicit Client(ClientOptions options);

  [[nodiscard]] ServerInfo Info() const;
  [[nodiscard]] CatalogueInfo ListFilters() const;
  // Asks grpc.health.v1, and returns only if the server is serving.
  void CheckHealth() const;

  // Returns once the server has accepted `recipe`. Throws kBadRequest, in the server's words, where
  // it refuses, and where it is too old to know a setting; kBadStep as Submit does, though here
  // references may have any size; and kBadOption for `options` below 1. Waits up to
  // reconnect_timeout for a server that has no stream to spare. The job may outlive the client.
  [[nodiscard]] Job Start(Recipe recipe, const JobOptions& options = {}) const;

 private:
  std::shared_ptr<const client::Connector> connector_;
};

}  // namespace sluice
