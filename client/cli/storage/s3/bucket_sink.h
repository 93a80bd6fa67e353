#pragma once

#include <memory>

#include "client/cli/filter/settings.h"
#include "client/cli/storage/inputs.h"
#include "client/cli/storage/sink.h"

namespace sluice::cli {

// A prefix of a bucket, or one object. It borrows the first three. It lists what is there if it
// must know, and throws where it cannot, or where the prefix is also an input.
std::unique_ptr<Sink> MakeBucketSink(const FilterCommand& command, const Output& output,
                                     Inputs& inputs, Sink::Done done);

}  // namespace sluice::cli
