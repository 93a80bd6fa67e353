#pragma once

#include <cstdint>

#include "codecs/gpu/team.h"

// Makes Huffman codes, for Deflate and JPEG.
namespace sluice::codecs {

constexpr unsigned kLongestHuffmanCode = 16;

// The working memory for one code at a time.
struct HuffmanBuilder {
  static constexpr unsigned kMostSymbols = 288;

  // Gives each symbol that occurs a length of at most `longest`, and the others zero. The code is
  // always complete, so it has at least two symbols. Of equally rare ones, the last gets the
  // longest.
  template <class AnyTeam>
  SLUICE_HOST_DEVICE void FindLengths(const AnyTeam& team, const std::uint32_t* counts,
                                      unsigned symbols, unsigned longest, std::uint8_t* lengths) {
    team.For(symbols, [&](unsigned symbol) {
      const std::uint32_t count = counts[symbol];
      lengths[symbol] = 0;
      if (count == 0) return;
      unsigned rank = 0;
      for (unsigned other = 0; other < symbols; ++other) {
        rank += counts[other] - 1 < count - (other > symbol ? 0 : 1) ? 1 : 0;
      }
      rarest_first[rank] = symbol;
      weights[rank] = count;
    });
    team.One([&] {
      unsigned used = 0;
      for (unsigned symbol = 0; symbol < symbols; ++symbol) used += counts[symbol] > 0 ? 1 : 0;
      if (used < 2) {
        lengths[0] = lengths[used == 0 || rarest_first[0] == 0 ? 1 : rarest_first[0]] = 1;
        return;
      }
      CountDepths(used, longest);
      FitToLongest(longest);
      for (unsigned length = longest, rank = 0; length > 0; --length) {
        for (unsigned i = 0; i < of_length[length]; ++i) lengths[rarest_first[rank++]] = length;
      }
    });
  }

  // The canonical codes, from their highest bits. For one lane.
  SLUICE_HOST_DEVICE void FindCodes(const std::uint8_t* lengths, unsigned symbols,
                                    std::uint16_t* codes) {
    for (std::uint32_t& count : of_length) count = 0;
    for (unsigned symbol = 0; symbol < symbols; ++symbol) ++of_length[lengths[symbol]];
    for (unsigned length = 1, code = 0; length <= kLongestHuffmanCode; ++length) {
      const unsigned count = of_length[length];
      of_length[length] = code;
      code = 2 * (code + count);
    }
    for (unsigned symbol = 0; symbol < symbols; ++symbol)
      codes[symbol] = of_length[lengths[symbol]]++;
  }

  // Leaves and joined nodes each come in the order of their weights, so no heap is needed.
  SLUICE_HOST_DEVICE void CountDepths(unsigned leaves, unsigned longest) {
    for (unsigned made = 0, leaf = 0, node = 0; made + 1 < leaves; ++made) {
      std::uint32_t sum = 0;
      for (int child = 0; child < 2; ++child) {
        if (leaf < leaves && (node == made || weights[leaf] <= nodes[node])) {
          sum += weights[leaf];
          weights[leaf++] = made;  // From here on, its parent.
        } else {
          sum += nodes[node];
          nodes[node++] = made;
        }
      }
      nodes[made] = sum;
    }
    nodes[leaves - 2] = 0;  // From here on, depths.
    for (unsigned node = leaves - 2; node-- > 0;) nodes[node] = nodes[nodes[node]] + 1;
    for (std::uint32_t& count : of_length) count = 0;
    for (unsigned leaf = 0; leaf < leaves; ++leaf) {
      ++of_length[Lesser(nodes[weights[leaf]] + 1, longest)];
    }
  }

  // Leaves that were lifted to the longest length overfill the tree. Each pairs with a shorter one.
  SLUICE_HOST_DEVICE void FitToLongest(unsigned longest) {
    std::uint32_t filled = 0;
    for (unsigned length = 1; length <= longest; ++length) {
      filled += of_length[length] << (longest - length);
    }
    for (; filled > 1U << longest; --filled) {
      unsigned length = longest - 1;
      while (of_length[length] == 0) --length;
      --of_length[longest];
      --of_length[length];
      of_length[length + 1] += 2;
    }
  }

  std::uint16_t rarest_first[kMostSymbols];
  std::uint32_t weights[kMostSymbols];
  std::uint32_t nodes[kMostSymbols];
  std::uint32_t of_length[kLongestHuffmanCode + 1];
};

}  // namespace sluice::codecs
