#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/formats/format_info.h"

// What the user is told of an image that succeeded, but lost something on the way. A warning reads
// "WHAT HAPPENED: WHY". The command counts warnings by the first part, so that names nothing that
// differs from file to file.
namespace sluice::codecs {

using Warnings = std::vector<std::string>;

// Adds `warning` unless it is there already, as a file may give the same cause on every page. Past
// a few dozen it adds none, so that they all fit one message.
void WarnOnce(Warnings& warnings, const std::string& warning);

// The warning that `what` was dropped because `format` has no place for it.
std::string NotWritten(std::string_view what, const FormatInfo& format);

}  // namespace sluice::codecs
