#include "codecs/compression/deflate.h"

#include <isa-l/igzip_lib.h>
#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <new>

#include "codecs/compression/deflate_codes.h"
#include "sluice/status.h"

namespace sluice::codecs {
namespace {

// Packs from the lowest bit. It stores eight bytes at a time, so it needs that many to spare.
class ByteWriter {
 public:
  explicit ByteWriter(std::uint8_t* out) : next_(out) {}

  // Up to 56 bits.
  void Put(std::uint64_t value, unsigned bits) {
    buffer_ |= value << held_;
    held_ += bits;
    std::memcpy(next_, &buffer_, sizeof buffer_);
    next_ += held_ / 8;
    buffer_ >>= held_ / 8 * 8;
    held_ %= 8;
  }

 private:
  std::uint8_t* next_;
  std::uint64_t buffer_ = 0;
  unsigned held_ = 0;
};

// Bytes that repeat the one before them.
struct ByteRun {
  std::size_t start;
  std::size_t length;
};

// Looks at whole words, and so misses some runs of under fifteen bytes, which save little.
std::vector<ByteRun> FindRuns(std::span<const std::uint8_t> in) {
  constexpr std::size_t kWord = sizeof(std::uint64_t);
  std::vector<ByteRun> runs;
  for (std::size_t at = 1, taken = 1; at + kWord <= in.size(); at += kWord) {
    if (std::memcmp(&in[at], &in[at - 1], kWord) != 0) continue;
    std::size_t start = at;
    while (start > taken && in[start - 1] == in[start - 2]) --start;
    const std::size_t most = std::min<std::size_t>(start + deflate::kLongestMatch, in.size());
    while (at + kWord <= most && std::memcmp(&in[at], &in[at - 1], kWord) == 0) at += kWord;
    while (at < most && in[at] == in[at - 1]) ++at;
    runs.push_back({start, at - start});
    taken = at;
    at -= kWord;
  }
  return runs;
}

void CountDifferences(std::span<const std::uint8_t> in, std::span<const ByteRun> runs,
                      deflate::BlockCodes& codes) {
  // Several tables, as most bytes are alike and each count would wait for the last.
  std::array<std::array<std::uint32_t, 256>, 8> tables{};
  std::size_t at = 0;
  for (; at + tables.size() <= in.size(); at += tables.size()) {
    for (std::size_t i = 0; i < tables.size(); ++i) ++tables[i][in[at + i]];
  }
  for (; at < in.size(); ++at) ++tables[0][in[at]];
  for (const auto& table : tables) {
    for (std::size_t byte = 0; byte < table.size(); ++byte) codes.counts[byte] += table[byte];
  }
  for (const ByteRun& run : runs) {
    codes.counts[in[run.start]] -= run.length;
    ++codes.counts[deflate::LengthSymbol(run.length)];
  }
  codes.counts[deflate::BlockCodes::kDistances] = runs.size();
}

// Four codes of this length fit one call of the writer.
constexpr unsigned kLongestLiteralCode = 14;

void PutLiterals(std::span<const std::uint8_t> in, const deflate::BlockCodes& codes,
                 ByteWriter& shared_writer) {
  ByteWriter writer = shared_writer;  // Which no store can be taken to change.
  std::size_t at = 0;
  for (; at + 4 <= in.size(); at += 4) {
    std::uint64_t value = 0;
    unsigned bits = 0;
    for (const std::uint8_t byte : in.subspan(at).first<4>()) {
      value |= std::uint64_t{codes.codes[byte]} << bits;
      bits += codes.lengths[byte];
    }
    writer.Put(value, bits);
  }
  for (; at < in.size(); ++at) codes.PutSymbol(writer, in[at]);
  shared_writer = writer;
}

void DeflateByIsal(std::span<const std::uint8_t> in, int wrapper, bool last,
                   std::vector<std::uint8_t>& out) {
  const auto work = std::make_unique_for_overwrite<std::uint8_t[]>(ISAL_DEF_LVL2_DEFAULT);
  const auto stream = std::make_unique_for_overwrite<isal_zstream>();
  const std::size_t start = out.size();
  out.resize(start + in.size() + in.size() / 256 + ISAL_DEF_MAX_HDR_SIZE);
  isal_deflate_stateless_init(stream.get());
  stream->level = 2;
  stream->level_buf = work.get();
  stream->level_buf_size = ISAL_DEF_LVL2_DEFAULT;
  stream->gzip_flag = wrapper;
  stream->flush = last ? NO_FLUSH : FULL_FLUSH;
  stream->end_of_stream = last ? 1 : 0;
  stream->next_in = const_cast<std::uint8_t*>(in.data());
  stream->avail_in = in.size();
  stream->next_out = &out[start];
  stream->avail_out = out.size() - start;
  if (isal_deflate_stateless(stream.get()) != COMP_OK) {
    throw Error(Reason::kInternal, "ISA-L could not compress the samples");
  }
  out.resize(start + stream->total_out);
}

}  // namespace

void Deflate(std::span<const std::uint8_t> in, int level, std::vector<std::uint8_t>& out) {
  const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor(
      libdeflate_alloc_compressor(level), libdeflate_free_compressor);
  if (compressor == nullptr) throw std::bad_alloc();
  const std::size_t start = out.size();
  out.resize(start + libdeflate_zlib_compress_bound(compressor.get(), in.size()));
  out.resize(start + libdeflate_zlib_compress(compressor.get(), in.data(), in.size(), &out[start],
                                              out.size() - start));
}

void DeflateQuickly(std::span<const std::uint8_t> in, std::vector<std::uint8_t>& out) {
  DeflateByIsal(in, IGZIP_ZLIB, /*last=*/true, out);
}

void DeflateDifferences(std::span<const std::uint8_t> in, bool last,
                        std::vector<std::uint8_t>& out) {
  const Team<32> team(0);
  const std::vector<ByteRun> runs = FindRuns(in);
  deflate::BlockCodes codes{};
  codes.ClearCounts(team);
  CountDifferences(in, runs, codes);
  std::uint32_t bits = codes.FindLengths(team, kLongestLiteralCode);
  bits += codes.FindCodes(team);
  const std::size_t bytes = deflate::BlockCodes::BlockBytes(bits, last);

  const std::size_t start = out.size();
  std::size_t in_runs = 0;
  for (const ByteRun& run : runs) in_runs += run.length;
  if (in_runs > in.size() / 16) {
    DeflateByIsal(in, IGZIP_DEFLATE, last, out);
    if (out.size() - start < bytes) return;
  }
  out.resize(start + bytes + sizeof(std::uint64_t));
  ByteWriter writer(&out[start]);
  codes.PutHeader(writer, last);
  std::size_t at = 0;
  for (const ByteRun& run : runs) {
    PutLiterals(in.subspan(at, run.start - at), codes, writer);
    codes.PutMatch(writer, run.length, 1);
    at = run.start + run.length;
  }
  PutLiterals(in.subspan(at), codes, writer);
  codes.PutEnd(writer, bits - codes.lengths[deflate::kEndOfBlock], last);
  out.resize(start + bytes);
}

}  // namespace sluice::codecs
