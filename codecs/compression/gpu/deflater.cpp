#include "codecs/compression/gpu/deflater.h"

#include <zlib.h>

#include <algorithm>

#include "codecs/compression/gpu/deflate_blocks.h"

namespace sluice::codecs {
namespace {

// Enough for each block's slot, or for its share of the joined streams.
constexpr std::size_t kSpareBytesOfBlock = 32;

template <class Job>
std::vector<Job> JobsOf(std::span<const DeflateInput> inputs) {
  std::vector<Job> jobs;
  jobs.reserve(inputs.size());
  for (const DeflateInput& input : inputs) jobs.push_back({input});
  return jobs;
}

}  // namespace

DeviceDeflater::Buffers::Buffers(Scratch& scratch, std::size_t bytes, std::size_t streams) {
  const std::size_t spare = (streams + bytes / DeflateBlock::kMostBytes) * kSpareBytesOfBlock;
  in = scratch.Take(bytes);
  chain = scratch.Take<std::uint16_t>(bytes + spare / sizeof *chain);
  matched = scratch.Take<MatchedByte>(bytes + spare / sizeof *matched);
}

void DeviceDeflater::Add(const Buffers& buffers, std::span<const std::size_t> sizes,
                         const MatchSearch& search) {
  const std::size_t before = blocks_.size();
  std::uint32_t start = 0;
  for (const std::uint32_t size : sizes) {
    const std::uint32_t share =
        RoundUp(DivideUp(size, DivideUp(size, DeflateBlock::kMostBytes)), 4);
    for (std::uint32_t done = 0; done < size; done += share) {
      blocks_.push_back({start + done, std::min(share, size - done),
                         std::min(done, deflate::kFarthestMatch), done + share >= size});
    }
    start += size;
  }
  inputs_.push_back({buffers.in, nullptr, static_cast<std::uint32_t>(blocks_.size() - before),
                     search, buffers.chain, buffers.matched});
}

std::vector<DeviceDeflater::Deflated> DeviceDeflater::Run(bool wants_crc) {
  if (inputs_.empty()) return {};
  const DeflateBlock* blocks = queue_.Table(blocks_);
  CodedBlock* const coded_table = queue_.Table(std::vector<CodedBlock>(blocks_.size()));
  std::vector<CodeJob> coding;
  for (std::size_t first = 0; DeflateInput& input : inputs_) {
    input.blocks = blocks + first;
    coding.push_back({input, reinterpret_cast<std::uint8_t*>(input.chain), coded_table + first});
    first += input.count;
  }
  queue_.Run(JobsOf<ChainJob>(inputs_));
  queue_.Run(JobsOf<MatchJob>(inputs_));
  queue_.Run(coding);
  const std::vector<CodedBlock> coded = queue_.Fetch(coded_table, blocks_.size());

  std::vector<Deflated> results;
  std::vector<JoinedBlock> joined;
  for (const DeflateInput& input : inputs_) {
    Deflated& result = results.emplace_back(reinterpret_cast<std::uint8_t*>(input.matched));
    for (const std::size_t end = joined.size() + input.count; joined.size() < end;) {
      const DeflateBlock& block = blocks_[joined.size()];
      const auto [bytes, adler] = coded[joined.size()];
      const bool first = block.history == 0;
      if (first) result.sizes.push_back(0);
      joined.push_back({static_cast<std::uint32_t>(result.bytes),
                        (first ? 2 : 0) + bytes + (block.last ? 4 : 0),
                        first ? adler
                              : static_cast<std::uint32_t>(
                                    adler32_combine(joined.back().adler, adler, block.bytes))});
      result.sizes.back() += joined.back().bytes;
      result.bytes += joined.back().bytes;
    }
  }

  JoinedBlock* const joined_table = queue_.Table(joined);
  std::vector<JoinJob> joining;
  joining.reserve(coding.size());
  for (const CodeJob& job : coding) {
    joining.push_back({job.blocks, joined_table + (job.blocks - blocks), job.count, job.slots,
                       reinterpret_cast<std::uint8_t*>(job.matched), wants_crc});
  }
  queue_.Run(joining);
  if (!wants_crc) return results;
  joined = queue_.Fetch(joined_table, joined.size());
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    for (const JoinedBlock& block :
         std::span(joined).subspan(inputs_[i].blocks - blocks, inputs_[i].count)) {
      results[i].crc = crc32_combine(results[i].crc, block.crc, block.bytes);
    }
  }
  return results;
}

}  // namespace sluice::codecs
