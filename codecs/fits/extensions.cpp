#include "codecs/fits/extensions.h"

#include <algorithm>
#include <format>

#include "common/base/fields.h"
#include "common/base/text.h"
#include "sluice/status.h"

namespace sluice::codecs {

ExtensionChoice::ExtensionChoice(std::span<const std::string> names) {
  for (const std::string& name : names) found_[Lower(name)] = false;
}

bool ExtensionChoice::Takes(const Hdu& hdu, int number) {
  constexpr std::size_t kMostNamed = 10;
  if (!hdu.image) return false;
  const std::string name(CardIndex(hdu.cards).Text("extname"));
  const std::string label = name.empty() ? std::to_string(number) : Printable(name);
  if (present_.size() < kMostNamed && std::ranges::count(present_, label) == 0)
    present_.push_back(label);

  std::vector<std::string> aliases{Lower(name), std::to_string(number)};
  if (number == 0) aliases.emplace_back("primary");
  // These images are tables of a distortion, which belong to the coordinates.
  if (name != "WCSDVARR" && name != "D2IMARR") aliases.emplace_back("all");
  bool taken = false;
  for (const std::string& alias : aliases) {
    if (const auto entry = found_.find(alias); entry != found_.end()) taken = entry->second = true;
  }
  return taken;
}

void ExtensionChoice::CheckAllFound() const {
  for (const auto& [name, found] : found_) {
    if (found) continue;
    throw Error(Reason::kUnsupportedFile,
                present_.empty() ? "the FITS file has no image"
                                 : std::format("the FITS file has no image {}, but has {}",
                                               Quoted(name), Join(present_)),
                fields::kExtensions);
  }
}

}  // namespace sluice::codecs
