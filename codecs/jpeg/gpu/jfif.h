#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "codecs/jpeg/gpu/entropy_encoding.h"
#include "codecs/jpeg/writer.h"

// The host's part of writing a JPEG: its Huffman codes, and the file around its scans.
namespace sluice::codecs::jpeg {

// One for a baseline file. A progressive one has the DC first, and luma's fine detail last.
std::vector<Band> BandsOf(const McuLayout& layout, bool progressive);

// Both tables are as EncodeScanJob has them.
ScanCodes CodesForCounts(std::span<const std::uint32_t> counts);
std::vector<std::uint32_t> EncodingTable(const ScanCodes& codes);

struct CodedScan {
  Band band;
  ScanCodes codes;
  std::vector<std::uint8_t> bytes;  // Neither padded nor stuffed.
  std::uint32_t bits = 0;
};

// Without metadata, and in the order in which libjpeg writes the segments. It pads the scans.
std::vector<std::uint8_t> JfifFile(const McuLayout& layout, const JpegTables& tables,
                                   std::span<CodedScan> scans);

}  // namespace sluice::codecs::jpeg
