#pragma once

namespace sluice::cli {

// How a command uses buckets. docs/buckets.md explains each field.
struct StoreOptions {
  bool anonymous = false;
  int requests = 256;  // In flight for the inputs, and as many for each output.
  double retry_seconds = 30;
};

}  // namespace sluice::cli
