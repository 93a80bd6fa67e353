#include "kernels/cpu/dispatch.h"

#include <memory>
#include <variant>

#include "kernels/cpu/operations/all.h"
#include "kernels/cpu/pixel_tiles.h"
#include "kernels/cpu/transposed.h"
#include "kernels/effort.h"

namespace sluice::cpu {
namespace {

template <class Kind>
concept Transposable = requires(const Kind& kind) { Transposed(kind); };

template <class Kind>
Reach ReachOf(const Kind& kind, const Pass& pass) {
  Reach reach{.window = WindowOf(pass.operation).value_or(Rect{}),
              .second_input = pass.PixelInputs().size() > 1};
  if constexpr (requires { kind.sampling; }) reach.border = kind.sampling.border;
  return reach;
}

// What a writer of transposed tiles borrows.
template <class Kind>
struct TransposedPass {
  Kind kind;
  TileWriter write;
};

}  // namespace

Tiling TilingOfPass(const SizedPlan& sized, Value value) {
  const Pass& pass = sized.plan().passes[value];
  const Shape output = sized.OutputOf(value);
  const auto tiling = [&]<class Kind>(const Kind& kind) {
    if constexpr (Transposable<Kind>) {
      if (IsNarrow(output)) {
        return TransposedTiling(TilingOf(Transposed(kind), Transposed(output)), ReachOf(kind, pass),
                                output);
      }
    }
    return TilingOf(kind, output);
  };
  return std::visit(tiling, pass.operation);
}

TileWriter PreparePass(const SizedPlan& sized, Value value, PreparedTaps& taps,
                       Checkpoint& checkpoint) {
  const Pass& pass = sized.plan().passes[value];
  const InputShapes inputs = sized.InputsOf(value);
  const Shape output = sized.OutputOf(value);
  const auto prepare = [&]<class Kind>(const Kind& kind) -> TileWriter {
    if constexpr (Transposable<Kind>) {
      if (IsNarrow(output)) {
        const auto turned = std::make_shared<TransposedPass<Kind>>(Transposed(kind));
        turned->write =
            PrepareTiles(turned->kind, {{Transposed(inputs.input), Transposed(inputs.second_input)},
                                        Transposed(output),
                                        taps,
                                        checkpoint});
        return [turned, reach = ReachOf(kind, pass)](const Operands& images, const Rect& tile) {
          WriteTransposed(turned->write, reach, images, tile);
        };
      }
    }
    return PrepareTiles(kind, {inputs, output, taps, checkpoint});
  };
  return std::visit(prepare, pass.operation);
}

}  // namespace sluice::cpu
