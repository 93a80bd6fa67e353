#include "kernels/cpu/dispatch.h"

#include <variant>

#include "kernels/cpu/operations/all.h"

namespace sluice::cpu {

Tiling TilingOfPass(const SizedPlan& sized, Value pass) {
  return std::visit([&](const auto& kind) { return TilingOf(kind, sized.ShapeOf(pass)); },
                    sized.plan().passes[pass].operation);
}

TileWriter PreparePass(const SizedPlan& sized, Value pass, PreparedTaps& taps,
                       Checkpoint& checkpoint) {
  const PassSetup setup{sized.InputsOf(pass), sized.ShapeOf(pass), taps, checkpoint};
  return std::visit([&](const auto& kind) { return PrepareTiles(kind, setup); },
                    sized.plan().passes[pass].operation);
}

}  // namespace sluice::cpu
