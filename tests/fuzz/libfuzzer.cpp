// libFuzzer's entry points. The first argument is --target=NAME, which libFuzzer passes over.

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>

#include "tests/fuzz/targets.h"

namespace {

const sluice::fuzz::Target* chosen = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  for (const sluice::fuzz::Target& target : sluice::fuzz::kTargets) {
    if (*count > 1 && (*arguments)[1] == "--target=" + std::string(target.name)) chosen = &target;
  }
  if (chosen != nullptr) return 0;
  std::cerr << "the first argument must be --target= and one of:";
  for (const auto& target : sluice::fuzz::kTargets) std::cerr << ' ' << target.name;
  std::cerr << '\n';
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen->run({reinterpret_cast<const char*>(data), size});
  return 0;
}
