#include "kernels/cuda/ladder/rungs.h"

#include <format>
#include <string>

#include "kernels/cuda/linear/forms.h"
#include "kernels/cuda/linear/selection.h"

namespace sluice::cuda {
namespace {

template <auto kPrepare, auto... kSettings>
Launch PrepareWith(const PassBatch& batch, Workspace& workspace) {
  return kPrepare(batch, workspace, kSettings...);
}

template <auto kPrepare, auto... kSettings>
constexpr Form kFormOf{Always<PrepareWith<kPrepare, kSettings...>>};

template <int kSide>
std::string WhyHaloIsTooLarge(const Kernel& kernel) {
  if (SharedHaloFloats(kernel, kSide) <= kSharedFloats) return {};
  return std::format("a {0}x{0} tile with that halo does not fit in shared memory", kSide);
}

std::string WhyNotStudiedSize(const Kernel& kernel) {
  if (kernel.IsCentredSquare() && kernel.width() == kStudiedSize) return {};
  return std::format("it is built for centred {0}x{0} kernels only", kStudiedSize);
}

template <int kSide, TapsIn kTapsIn = TapsIn::kConstant>
Implementation SharedRung(std::string_view name, std::string_view other_name = {}) {
  return {name, {&kFormOf<PrepareShared, kSide, kTapsIn>}, WhyHaloIsTooLarge<kSide>, other_name};
}

// A strip is not aligned as a texture must be, and would be copied once more.
template <int kMostDimensions>
Implementation TextureRung(std::string_view name) {
  return {.name = name,
          .forms = {&kFormOf<PrepareTexture, kMostDimensions>},
          .why_unsupported = WhyTooManyTaps,
          .allows_strips = false,
          .alignment = Workspace::kAlignment};
}

template <int kRows>
Implementation OutputsRung(std::string_view name) {
  return {name, {&kFormOf<PrepareRegisterStudy, kRows>}, WhyNotStudiedSize};
}

Implementation Study(Implementation implementation) {
  implementation.study = true;
  return implementation;
}

}  // namespace

const std::vector<Implementation>& Ladder() {
  static const std::vector<Implementation> rungs{
      {"naive", {&kFormOf<PrepareNaive>}, WhyTooManyTaps},
      {"coalesced", {&kFormOf<PrepareCoalesced>}, WhyTooManyTaps, "variant1"},
      SharedRung<16>("shared", "variant2"),
      TextureRung<2>("texture"),
      Study(SharedRung<4>("shared:tile=4")),
      Study(SharedRung<8>("shared:tile=8")),
      Study(SharedRung<16>("shared:tile=16")),
      Study(SharedRung<32>("shared:tile=32")),
      Study(SharedRung<16, TapsIn::kReadOnlyCache>("shared:taps=cached")),
      Study(TextureRung<1>("texture:1d")),
      Study({"register:planes", {&kColumnForm, &kUnrolledForm, &kGeneralForm}, WhyTooManyTaps}),
      Study({"register:general", {&kFormOf<PrepareGeneralRegister>}, WhyTooManyTaps}),
      Study(OutputsRung<1>("register:outputs=4x1")),
      Study(OutputsRung<2>("register:outputs=4x2")),
      Study(OutputsRung<4>("register:outputs=4x4")),
      Study(OutputsRung<8>("register:outputs=4x8")),
  };
  return rungs;
}

}  // namespace sluice::cuda
