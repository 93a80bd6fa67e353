#pragma once

#include <memory>
#include <string>
#include <vector>

#include "client/cli/storage/entry.h"
#include "client/cli/storage/sink.h"
#include "client/cli/storage/tar/ordered_tar.h"

namespace sluice::cli {

// One result of an input.
struct WorkItem : Route {
  int index = 0;                      // Among FilterCommand::outputs.
  std::vector<std::string> warnings;  // The client's own, which hold once the result is written.
  std::shared_ptr<OrderedTar> tar;    // Set where it is to be a member, which has this place.
  OrderedTar::Place place = 0;
};

// An input, and the results to make of it.
struct Work {
  Entry input;
  std::vector<WorkItem> items;
  bool member = false;  // Of a tar.
};

}  // namespace sluice::cli
