#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "codecs/fits/card.h"
#include "codecs/fits/loss.h"
#include "codecs/metadata/page_change.h"

namespace sluice::codecs {

// Keeps each place on the sky where it was. It knows the world coordinate system (WCS) of a header,
// with its alternates and distortions, and IRAF's physical coordinates.
class WcsFollower {
 public:
  // `cards` are all that apply to the image, those that it inherits included. Borrows `change`.
  WcsFollower(const FitsCards& cards, const PageChange& change);

  // Leaves a card that is no part of the coordinates as it is.
  CardLoss Follow(std::string& card) const;
  // A system that leaves a card unsaid has its default, which must move like any other value.
  // Returns those that moved.
  [[nodiscard]] FitsCards MovedDefaults() const;

 private:
  // The primary system or an alternate.
  struct System {
    bool spans_image = false;  // It says something of the first two axes.
    bool has_pc = false;
    bool has_rotation = false;     // By CROTA.
    bool distorts_matrix = false;  // A polynomial is applied to what the matrix gives.
    bool prior_table = false;      // Distortions before and after the matrix, in extensions.
    bool sequent_table = false;
    std::set<int> cd_axes;     // Those that a CD card names.
    std::set<int> table_axes;  // Those whose coordinates are listed in an extension.

    // Readers differ on whether such a polynomial comes before CDELT, so that must not change.
    [[nodiscard]] bool ScalesByPc() const {
      return distorts_matrix && (has_pc || (cd_axes.empty() && !has_rotation));
    }
  };

  void Note(const std::string& card);
  [[nodiscard]] LinearMap MapOf(int axis) const;
  [[nodiscard]] CardLoss LossOf(const KeywordParts& keyword, const System& system) const;
  [[nodiscard]] LinearMap MoveOf(const KeywordParts& keyword, const System& system) const;

  const PageChange& change_;
  std::map<std::string, System> systems_;
  std::set<std::tuple<std::string, std::vector<int>, std::string>> stated_;
  bool physical_ = false;
  int spectral_axis_ = 0;
};

// Whether WcsFollower has the last word on a card.
bool IsWcsCard(std::string_view card);

}  // namespace sluice::codecs
