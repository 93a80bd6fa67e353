#include "server/pipeline/digit_warnings.h"

#include "codecs/planning/digit_check.h"
#include "codecs/planning/results.h"
#include "common/formats/typed_samples.h"

namespace sluice::server {

void WarnOfLostDigits(ImageTask& first) {
  for (std::size_t i = 0; i < first.planes.size(); ++i) {
    const Plane& decoded = first.planes[i];
    if (!IsWide(decoded.input.shape.type)) continue;
    codecs::DigitCheck check(decoded.input, codecs::ExactNodataOf(first.request.chain->options(),
                                                                  *decoded.plan, decoded.metadata));
    for (ImageTask* task = &first; task != nullptr;
         task = task->shares_input() ? task->next.get() : nullptr) {
      check.Warn(*task->planes[i].plan, task->result.report.warnings);
    }
  }
}

}  // namespace sluice::server
