#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string_view>

namespace sluice::gpu {

// Asks the system, not the code under test: with a GPU there, a back end that cannot use it fails.
inline bool IsPresent() {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return (visible == nullptr || *visible != '\0') &&
         (std::filesystem::exists("/dev/nvidiactl") || std::filesystem::exists("/dev/dxg"));
}

inline bool IsRequired() {
  const char* value = std::getenv("SLUICE_REQUIRE_GPU");
  return value != nullptr && std::string_view(value) == "1";
}

}  // namespace sluice::gpu

#define SKIP_WITHOUT_GPU()                                                         \
  if (!sluice::gpu::IsPresent()) {                                                 \
    ASSERT_FALSE(sluice::gpu::IsRequired()) << "no GPU, and SLUICE_REQUIRE_GPU=1"; \
    GTEST_SKIP() << "no GPU";                                                      \
  }
