#pragma once

#include <memory>

#include "client/cli/storage/local/committer.h"
#include "client/cli/storage/local/destination.h"
#include "client/cli/storage/sink.h"

namespace sluice::cli {

// A folder, one file, or the standard output. It borrows the first three.
std::unique_ptr<Sink> MakeLocalSink(const FilterCommand& command, Destination& destination,
                                    Committer& committer, Sink::Done done);

}  // namespace sluice::cli
