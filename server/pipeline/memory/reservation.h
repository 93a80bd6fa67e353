#pragma once

#include <cstddef>
#include <memory>

#include "server/pipeline/memory/budget.h"

namespace sluice::server {

// Bytes from one budget. A small loan that would have had to wait may be an overdraft from another,
// and then also counts against its stream's allowance.
struct Loan {
  Lease memory;
  Lease allowance;
};

// All the memory that one task holds. Most is held until the result is sent, which also bounds the
// encoded results that wait.
struct Reservation {
  Loan file;  // Until it is decoded.
  Loan quota;
  Loan host;
  Loan device;
  Loan lane;  // Until it is filtered.
  Lease metadata;
  // For pixels that a device's codec declined. The task keeps its `device` loan, which bounds
  // these.
  std::unique_ptr<std::byte[]> spilled_input;
  std::unique_ptr<std::byte[]> spilled_output;
  // Where an image has several results, their `quota`, `host` and `device` are here instead.
  std::shared_ptr<const Reservation> common;

  [[nodiscard]] std::byte* host_memory() const {
    return (common ? common->host : host).memory.get();
  }
};

}  // namespace sluice::server
