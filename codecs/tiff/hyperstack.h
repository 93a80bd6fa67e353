#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "codecs/codecs.h"
#include "codecs/tiff/directories.h"

// Which channel each page of a stack is, by the description of ImageJ, OME or tifffile.
namespace sluice::codecs {

struct StackChannel {
  int channel = 0;
  int channels = 1;
};

// For `pages` that go on to the next of the `channels` after every `step` of them.
std::vector<StackChannel> ChannelsInTurn(std::size_t pages, std::size_t step, int channels);

// Sets stack_channel and stack_channels of the file's `pages`, which lie at these `places`. A
// description that does not fit them says nothing.
void NumberStackChannels(std::span<const std::byte> file, std::span<const TiffPagePlace> places,
                         std::span<PageInfo> pages);

}  // namespace sluice::codecs
