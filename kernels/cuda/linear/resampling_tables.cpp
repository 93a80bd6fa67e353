#include "kernels/cuda/linear/resampling_tables.h"

#include <map>

#include "common/plan/plan.h"
#include "kernels/cuda/pacer.h"

namespace sluice::cuda {

std::vector<ResamplingTable> UploadResamplingTables(const PassBatch& batch, Workspace& workspace) {
  const auto& resample = std::get<Resample>(batch.pass->operation);
  std::map<Resampling, ResamplingTable> uploaded;
  std::vector<ResamplingTable> tables;
  for (const PassImage& image : batch.images) {
    const auto [known, is_new] = uploaded.try_emplace(resample.Between(image.inputs));
    if (is_new) {
      const ResamplingTaps taps(known->first, [&] { workspace.pacer().Checkpoint(); });
      known->second = {workspace.Upload(taps.runs), workspace.Upload(taps.weights), taps.pitch};
    }
    tables.emplace_back(known->second).input_row =
        image.inputs.input.width * batch.settings.channels;
  }
  return tables;
}

}  // namespace sluice::cuda
