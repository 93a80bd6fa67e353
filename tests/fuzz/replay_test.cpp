// The fuzz targets without a fuzzer: on their seeds, and on repeatable changes to them.

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <random>
#include <set>

#include "tests/fuzz/targets.h"

namespace sluice::fuzz {
namespace {

namespace fs = std::filesystem;

constexpr int kMutations = 4000;

std::string Mutated(std::string input, std::mt19937& random) {
  for (unsigned changes = 1 + random() % 3; changes > 0 && !input.empty(); --changes) {
    const std::size_t at = random() % input.size();
    const std::size_t length = 1 + random() % 4;
    const std::string piece = input.substr(random() % input.size(), length);
    switch (random() % 4) {
      case 0:
        input[at] = static_cast<char>(input[at] ^ 1 << random() % 8);
        break;
      case 1:
        input.replace(at, piece.size(), piece);
        break;
      case 2:
        input.insert(at, piece);
        break;
      default:
        input.erase(at, length);
    }
  }
  return input;
}

class Replay : public testing::TestWithParam<Target> {};

TEST_P(Replay, PropertiesHoldOnSeedsAndTheirMutations) {
  const Target& target = GetParam();
  std::vector<std::string> seeds;
  for (const fs::path& path :
       std::set<fs::path>(fs::directory_iterator(fs::path(SLUICE_SEEDS) / target.name), {})) {
    std::ifstream file(path, std::ios::binary);
    seeds.emplace_back(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
    EXPECT_TRUE(target.run(seeds.back())) << path;
  }
  ASSERT_FALSE(seeds.empty());

  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): to be repeatable
  int accepted = 0;
  for (int round = 0; round < kMutations; ++round) {
    const std::string input = Mutated(seeds[round % seeds.size()], random);
    ASSERT_NO_THROW(accepted += target.run(input) ? 1 : 0) << testing::PrintToString(input);
  }
  EXPECT_GT(accepted, kMutations / 100);
  EXPECT_LT(accepted, kMutations * 9 / 10);
}

INSTANTIATE_TEST_SUITE_P(Fuzz, Replay, testing::ValuesIn(kTargets),
                         [](const auto& row) { return std::string(row.param.name); });

}  // namespace
}  // namespace sluice::fuzz
