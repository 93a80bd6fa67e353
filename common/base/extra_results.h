#pragma once

#include <cstddef>
#include <format>
#include <span>

#include "common/base/fields.h"
#include "sluice/status.h"

// The rules for Recipe::also that the server and its clients share.
namespace sluice {

constexpr std::size_t kMaxExtraResults = 16;

inline void CheckExtraResultCount(std::size_t count) {
  if (count <= kMaxExtraResults) return;
  throw Error(Reason::kBadOption,
              std::format("{} extra results are past the limit of {}", count, kMaxExtraResults),
              fields::kAlso);
}

// Throws kBadRequest unless these can be the results that are wanted of an image.
inline void CheckWantedResults(std::span<const int> indices, std::size_t extra_results) {
  int least = 0;
  for (const int index : indices) {
    if (index < least || static_cast<std::size_t>(index) > extra_results) {
      throw Error(
          Reason::kBadRequest,
          std::format("an image's results must be in rising order, from 0 to {}", extra_results));
    }
    least = index + 1;
  }
}

}  // namespace sluice
