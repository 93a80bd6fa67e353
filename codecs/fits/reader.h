#pragma once

#include <functional>
#include <memory>
#include <span>

#include "codecs/codecs.h"
#include "codecs/fits/image.h"

namespace sluice::codecs {

// Is given an image and its pages, and takes its data from the stream.
using TakeFitsImage =
    std::function<void(const std::shared_ptr<const FitsImage>&, std::span<const Page>)>;

// Whether the metadata has the bytes of the units that are copied, or points into a plain file.
enum class CopiedBytes { kHeld, kBorrowed };

// Goes through a file, and sets the metadata of the pages, which are as Decode gives them to a
// reader. It does not touch their pixels.
Warnings ReadFitsImages(FitsStream& stream, std::span<Page> pages, CopiedBytes copied_bytes,
                        const TakeFitsImage& take);

}  // namespace sluice::codecs
