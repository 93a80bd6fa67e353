#pragma once

namespace sluice::codecs {

// Why a card is dropped from a result. Each cause has its own warning.
enum class CardLoss {
  kNone,        // It needed no edit, or has had one.
  kReplaced,    // Other cards now say the same, so it goes without a warning.
  kUnfit,       // It describes the input's size, place, type or channels.
  kValues,      // It describes the input's values.
  kFlux,        // It holds for sums over the input's pixels.
  kPointer,     // It names another extension.
  kCoordinates  // It is a part of the coordinates that the result cannot have.
};

constexpr CardLoss LostIf(bool lost, CardLoss loss = CardLoss::kUnfit) {
  return lost ? loss : CardLoss::kNone;
}

}  // namespace sluice::codecs
