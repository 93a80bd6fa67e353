#pragma once

#include <string>

#include "common/base/names.h"
#include "sluice/status.h"

namespace sluice {

// What `action` throws, as "bad_step: why", or "accepted".
template <class Action>
std::string Refusal(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return Name(error.reason()) + ": " + error.what();
  }
  return "accepted";
}

}  // namespace sluice
