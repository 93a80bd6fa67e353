#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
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
  // `depth_axis` is as in FitsHeader. Volumes have `axes` in the result, besides any for channels.
  WcsFollower(const FitsCards& cards, const PageChange& change, int depth_axis, int axes);

  // Leaves a card that is no part of the coordinates as it is.
  CardLoss Follow(std::string& card) const;
  // A system that leaves a card unsaid has its default, which must move like any other value.
  // Returns those that moved, or that an exchange of the axes will move.
  [[nodiscard]] FitsCards MovedDefaults() const;

 private:
  // The primary system or an alternate.
  struct System {
    bool spans_image = false;  // It says something of the first two axes.
    bool has_pc = false;
    bool has_rotation = false;     // By CROTA.
    int latitude_axis = 2;         // Whose CROTA counts.
    bool distorts_matrix = false;  // A polynomial is applied to what the matrix gives.
    bool prior_table = false;      // Distortions before and after the matrix, in extensions.
    bool sequent_table = false;
    std::set<int> cd_axes;     // Those that a CD card names.
    std::set<int> later_axes;  // Those past the second of which it says something.
    std::set<int> table_axes;  // Those whose coordinates are listed in an extension.

    [[nodiscard]] bool UsesCd() const { return !has_pc && !cd_axes.empty(); }
    // Readers differ on whether such a polynomial comes before CDELT, so that must not change.
    [[nodiscard]] bool ScalesByPc() const {
      return distorts_matrix && (has_pc || (cd_axes.empty() && !has_rotation));
    }
  };

  using Defaults = std::vector<std::pair<std::string, double>>;  // Keywords and their values.

  void Note(const std::string& card);
  [[nodiscard]] double Stated(const std::string& pattern, int axis, const std::string& letter,
                              double if_absent) const;
  [[nodiscard]] double ImpliedPc(int row, int column, const std::string& letter) const;
  [[nodiscard]] Defaults DefaultsAlong(int axis, const std::string& letter) const;
  [[nodiscard]] LinearMap MapOf(int axis) const;
  [[nodiscard]] CardLoss LossOf(const KeywordParts& keyword, const System& system) const;
  [[nodiscard]] CardLoss LossOfRotation(const std::string& card, const System& system) const;
  [[nodiscard]] LinearMap MoveOf(const KeywordParts& keyword, const System& system) const;

  const PageChange& change_;
  std::map<std::string, System> systems_;
  std::map<std::tuple<std::string, std::vector<int>, std::string>, double> stated_;
  bool physical_ = false;
  int spectral_axis_ = 0;
  // The axis past the second that follows the depth, or the picked channels, and how it does.
  int later_axis_ = 0;
  LinearMap later_map_;
  // Where the channels change and no axis follows them: the last axis that keeps its meaning.
  std::optional<int> last_kept_axis_;
};

// Whether WcsFollower has the last word on a card.
bool IsWcsCard(std::string_view card);
// Whether a card is of the coordinates along an axis after the one of this number.
bool DescribesAxisAfter(int axis, const KeywordParts& keyword);

// The name that a card has once the first two axes of the pixels are exchanged. The world's axes
// keep their numbers. Empty where the name stays.
std::string ExchangedWcsName(std::string_view card);

}  // namespace sluice::codecs
