#pragma once

#include <gmock/gmock.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "codecs/codecs.h"
#include "sluice/status.h"

namespace sluice {
void PrintTo(const Shape& shape, std::ostream* out);
}  // namespace sluice

// Files and pixels are strings here, which are easy to cut, patch and search.
namespace sluice::codecs {

// Every file format that is written, from the table.
extern const std::vector<Format> kFormats;

struct Picture {
  Shape shape;
  std::string pixels;
  Metadata metadata;
  std::vector<std::string> warnings;
};

struct Written {
  std::string file;
  Shape shape;
  std::vector<std::string> warnings;
};

template <class Sample = std::uint8_t>
std::string Samples(const std::vector<Sample>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Sample)};
}

std::string Repeat(const std::string& bytes, std::size_t times);
std::string LittleEndian(std::uint32_t number, int bytes);

// Seeded. Alpha is never zero in u8, as WebP keeps no colour there.
Picture Noise(const Shape& shape);

// `shape`, in the first type that the format holds.
Shape HeldBy(Format format, Shape shape);

// The largest difference between two runs of u8 samples.
int Distance(const std::string& a, const std::string& b);

// The first page.
PageInfo ProbePage(const std::string& file);
Picture Read(const std::string& file);
// The pages as results of a chain that did nothing.
std::vector<ResultPage> Unchanged(std::span<const Page> pages);
Written Write(Picture picture, const EncodeOptions& options);
std::string FileContents(const std::filesystem::path& path);

// kOk where nothing is thrown.
Status Outcome(const std::function<void()>& action);
testing::AssertionResult Fails(const std::function<void()>& action, Reason reason,
                               const std::string& cause);
testing::AssertionResult IsRefused(const std::string& file, Reason reason,
                                   const std::string& cause);

}  // namespace sluice::codecs
