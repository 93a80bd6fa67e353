#pragma once

#include <cstdint>

#include "client/cli/console.h"
#include "client/cli/filter/settings.h"
#include "client/cli/storage/inputs.h"
#include "sluice/client.h"

namespace sluice::cli {

// Writes the contact sheet of --preview through `job`, which has the command's recipe and no other
// image. Names each image that it leaves out. Returns whether there is a sheet, with none left out.
// Throws kUnavailable, or where the file cannot be written.
bool WritePreview(const FilterCommand& command, Inputs& inputs, std::uint64_t max_file_bytes,
                  Job& job, Console& console);

}  // namespace sluice::cli
