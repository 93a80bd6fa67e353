#pragma once

#include <optional>

#include "client/cli/blocks/large_file.h"
#include "client/cli/server_link.h"
#include "codecs/pieces.h"
#include "common/blocks/blocks.h"

// Whether an image goes in blocks, and in how large ones.
namespace sluice::cli {

// What a server can take at once, by its own account.
struct ServerRoom {
  explicit ServerRoom(const ServerLink& server);

  // Whether it can filter one image of this size by this plan, and on a GPU if it has any.
  [[nodiscard]] bool Holds(const SizedPlan& sized) const;

  double file_bytes;
  double pages;
  double pixels;
  double pixel_bytes;
  double multiply_adds;
  double host_bytes;
  double working_bytes;
};

// Whether the server should not get the file whole. `side` is what --block says.
bool WantsBlocks(const LargeFile& large, const ServerRoom& room, std::optional<int> side);

struct BlockSize {
  Rect size;           // Of the result's parts.
  int iterations = 0;  // As in Block.
  std::size_t input_bytes = 0;
};

// For the next round. Throws kTooLarge where not even the smallest block would fit the server.
BlockSize ChooseBlockSize(const Blocks& blocks, const ServerRoom& room, std::optional<int> side,
                          codecs::Grain read, codecs::Grain written);

}  // namespace sluice::cli
