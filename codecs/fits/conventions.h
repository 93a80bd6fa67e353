#pragma once

#include <string>
#include <string_view>

#include "codecs/fits/card.h"
#include "codecs/fits/loss.h"
#include "codecs/fits/sections.h"
#include "codecs/metadata/photo_change.h"

// The cards besides the coordinates that describe an image's pixels or its values, by the standard
// and by the conventions of observatories and cameras.
namespace sluice::codecs {

// What such a card's fate depends on.
struct CardContext {
  // `cards` are all that apply to the image. Borrows the change.
  CardContext(const FitsCards& cards, const PageChange& followed);

  const PageChange& change;
  Effects effects;
  Section data;              // The part of the image that its detector's sections correspond to.
  bool states_data = false;  // Otherwise that is the whole image.
  bool has_plate_solution = false;
  bool rows_from_bottom = false;
  std::string extension_name;
};

// Brings the card up to date, or says why it must go.
CardLoss FollowConvention(std::string& card, const CardContext& context);

// The name that a card has once the first two axes are exchanged. Empty where the name stays.
std::string ExchangedConventionName(std::string_view card);

// Whether a card gives the values a physical meaning, as a unit or a zero point does.
bool CalibratesValues(std::string_view card);

}  // namespace sluice::codecs
