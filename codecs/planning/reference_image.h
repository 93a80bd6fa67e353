#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "codecs/codecs.h"
#include "common/filters/references.h"

// Reads a step's Reference, in two parts so that a caller can apply its limits between them.
namespace sluice::codecs {

// Throws as Probe does, or kBadStep where the pages are not alike.
FileInfo ProbeReference(std::span<const std::byte> file,
                        std::function<void(std::size_t)> check_page_count = {});

ReferenceImage DecodeReference(std::span<const std::byte> file, const FileInfo& info);

}  // namespace sluice::codecs
