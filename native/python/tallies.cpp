#include "native/python/tallies.h"

#include <cstdint>
#include <cstring>
#include <vector>

#include "sluice/status.h"

namespace sluice::python {

// The words are the least and the greatest key, and then each count after its place.
std::string PackedTally(const Tally& tally) {
  std::vector<std::uint64_t> words{tally.least, tally.greatest};
  for (std::size_t place = 0; place < tally.counts.size(); ++place) {
    if (tally.counts[place] > 0) words.insert(words.end(), {place, tally.counts[place]});
  }
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(std::uint64_t)};
}

Tally UnpackedTally(std::string_view packed) {
  constexpr std::uint64_t kMostCounts = 1 << 30;
  const auto check = [](bool sound) {
    if (!sound) throw Error(Reason::kBadRequest, "a measurement of the whole image is damaged");
  };
  check(!packed.empty() && packed.size() % (2 * sizeof(std::uint64_t)) == 0);
  std::vector<std::uint64_t> words(packed.size() / sizeof(std::uint64_t));
  std::memcpy(words.data(), packed.data(), packed.size());
  Tally tally{{}, static_cast<unsigned>(words[0]), static_cast<unsigned>(words[1])};
  for (std::size_t i = 2; i < words.size(); i += 2) {
    check(words[i] >= tally.counts.size() && words[i] < kMostCounts);
    tally.counts.resize(words[i]);
    tally.counts.push_back(words[i + 1]);
  }
  return tally;
}

}  // namespace sluice::python
