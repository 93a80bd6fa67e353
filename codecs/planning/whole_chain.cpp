#include "codecs/planning/whole_chain.h"

#include <utility>

#include "codecs/planning/profiles.h"
#include "codecs/planning/reference_image.h"

namespace sluice::codecs {

std::shared_ptr<const Chain> MakeChain(std::vector<Step> steps, Options options) {
  const auto decode = [](std::string_view text) {
    const std::span file = std::as_bytes(std::span(text));
    const FileInfo info = ProbeReference(file);
    CheckSides(info.pages.front().shape);
    return DecodeReference(file, info);
  };
  auto chain =
      std::make_shared<const Chain>(ChainBuilder(std::move(steps), std::move(options), decode));
  CheckProfile(chain->options());
  return chain;
}

}  // namespace sluice::codecs
