#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <optional>
#include <shared_mutex>
#include <span>
#include <string>
#include <vector>

#include "client/cli/helper_requests.h"
#include "client/cli/load/workload.h"

namespace sluice::cli {

struct Verdict {
  std::uint64_t right = 0;
  std::uint64_t wrong = 0;
  // Results that came after the limit on stored variants was reached.
  std::uint64_t unchecked = 0;
  std::string first_fault;
};

// Checks results against those of `--impl cpu`. Right results need not be equal, as kernels and
// codecs round differently, but an image has only a few distinct results, or variants. So the timed
// part only sorts results by their bytes, and one of each variant is judged afterwards.
class Verifier {
 public:
  Verifier(const LoadCommand& command, std::span<const TestImage> images, const ServerLink& server);

  // Records a result of the image with this index. Thread-safe.
  void Note(std::size_t image, const Result& result);

  // Judges and forgets all that was noted. No other call may be in progress. Throws kUnavailable.
  Verdict Judge();

 private:
  struct Variant {
    Variant(const Report& report, Bytes whole);

    Format format;
    Shape shape;
    Bytes bytes;  // In one piece.
    std::atomic<std::uint64_t> count = 1;
  };

  struct Variants {
    std::shared_mutex mutex;
    std::deque<Variant> all;
  };

  struct Reference;

  static bool CountIfKnown(Variants& variants, const Result& result);
  Reference MakeReference(const Input& input, HelperRequests& helper) const;
  std::optional<std::string> FaultOf(const Variant& variant, const Reference& reference,
                                     HelperRequests& helper) const;

  const LoadCommand& command_;
  const std::span<const TestImage> images_;
  const ServerLink& server_;
  std::vector<Variants> variants_;  // One entry for each image.
  std::atomic<std::size_t> kept_bytes_ = 0;
  std::atomic<std::uint64_t> unchecked_ = 0;
};

}  // namespace sluice::cli
