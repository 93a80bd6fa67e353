#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "client/shared_memory/result_size_estimator.h"
#include "client/shared_memory/shared_region.h"
#include "common/base/descriptor.h"
#include "sluice/client.h"

namespace sluice::client {

// The region as one server knows it. The server unmaps the region when `connection` closes.
struct Registration {
  Descriptor connection;
  std::string instance;
  std::string token;
};

// Where one attempt at an image lies in the region: sluice.v1.SharedPlaces, which calls the result
// buffer the "room".
struct SharedPlaces {
  std::optional<std::size_t> input_offset;  // Unset: the input goes as chunks.
  SharedRegion::Loan loan;  // The result buffer, and after it any copy of the input.
  std::size_t result_capacity = 0;
};

// A job's shared memory: registers its region with servers, and places images in it. Thread-safe.
class SharedMemory {
 public:
  SharedMemory(const ClientOptions& client, const Recipe& recipe, std::size_t region_bytes);

  // Offers the region to the server that named itself `instance`, unless that has it already.
  // Returns null where nothing can be shared with that server, whatever the cause.
  std::shared_ptr<const Registration> RegisterWith(const std::string& instance);

  // This is Job::Allocate, which describes it.
  Buffer Allocate(std::size_t size);

  // Finds places for an image, on a stream that has a registration. It copies an input that lies
  // outside the region, and may wait for free memory until `stop`.
  SharedPlaces Place(const Input& input, const std::stop_token& stop);
  // As Place, but only where it needs neither a copy nor a wait.
  std::optional<SharedPlaces> TryPlace(const Input& input);

  void Learn(const Input& input, std::size_t result_bytes) {
    estimator_.Learn(input, result_bytes);
  }

 private:
  std::shared_ptr<const Registration> Offer(const std::string& instance);

  const std::optional<std::string> socket_path_;
  const std::chrono::milliseconds timeout_;
  const std::size_t region_bytes_;
  ResultSizeEstimator estimator_;

  std::mutex registration_mutex_;
  std::shared_ptr<SharedRegion> region_;  // Set once, before the first registration.
  std::shared_ptr<const Registration> registration_;
  // Allocate reads this, as it must not wait for the mutex.
  std::atomic<bool> registered_ = false;
};

}  // namespace sluice::client
