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

// One server's hold on the region, which it gives up when this ends.
struct Registration {
  Descriptor connection;
  std::string instance;
  std::string token;
};

// Where one sending of an image lies in the region.
struct SharedPlaces {
  std::optional<std::size_t> input_offset;  // Unset: it goes as chunks.
  SharedRegion::Loan loan;                  // The room, and after it any copy of the input.
  std::size_t result_capacity = 0;
};

// A job's shared region: offers it to servers, and places images in it. Thread-safe.
class SharedMemory {
 public:
  SharedMemory(const ClientOptions& client, const Recipe& recipe, std::size_t region_bytes);

  // Offers the region to the server that named itself `instance`, unless it has it. Null where
  // nothing is shared with that server, for whatever cause.
  std::shared_ptr<const Registration> RegisterWith(const std::string& instance);

  // As Job describes it.
  Buffer Allocate(std::size_t size);

  // Only for a stream with a grant. Copies the input where it must, and may wait until `stop`.
  SharedPlaces Place(const Input& input, const std::stop_token& stop);
  // The same, where that takes no time and puts both input and room in the region.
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
  std::shared_ptr<SharedRegion> region_;  // Set once, before the first grant.
  std::shared_ptr<const Registration> registration_;
  std::atomic<bool> registered_ = false;  // For Allocate, which must not wait for an offer.
};

}  // namespace sluice::client
