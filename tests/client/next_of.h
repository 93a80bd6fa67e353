#pragma once

#include <optional>
#include <utility>

#include "sluice/client.h"

namespace sluice {

inline Result NextOf(Job& job) {
  std::optional<Result> result = job.Next();
  if (!result) throw Error(Reason::kInternal, "an outcome is missing");
  return std::move(*result);
}

}  // namespace sluice
