#include <map>
#include <numeric>

#include "kernels/cuda/implementations.h"

namespace sluice::cuda {

Launch PrepareRowsThenColumns(const PassBatch& batch, Workspace& workspace, Prepare* prepare) {
  // The second launch reads a constant border as the first would have left it, which depends on
  // the taps. Images that differ in them therefore go one by one.
  const PassSettings& settings = batch.settings;
  if (settings.outside_last_channel != 0 && !batch.SharesTaps()) {
    std::vector<Launch> launches;
    launches.reserve(batch.images.size());
    for (const PassImage& image : batch.images) {
      launches.push_back(PrepareRowsThenColumns({settings, {image}}, workspace, prepare));
    }
    return InOrder(std::move(launches));
  }

  PassBatch across = batch;
  across.settings.output_type = SampleType::kF32;
  across.settings.finish = {};

  PassBatch down = batch;
  down.settings.input_type = SampleType::kF32;
  down.settings.premultiply = false;
  const std::span<const float> row = batch.kernel().row();
  const auto row_sum = static_cast<float>(std::accumulate(row.begin(), row.end(), 0.0));
  down.settings.outside *= row_sum;
  down.settings.outside_last_channel *= row_sum;

  const std::vector<std::byte*> between = AllocateFloatImages(batch, workspace);
  std::map<const Kernel*, std::pair<Kernel, Kernel>> factors;
  for (std::size_t i = 0; i < between.size(); ++i) {
    const Kernel* kernel = batch.images[i].kernel;
    const auto& [first, second] =
        factors.try_emplace(kernel, kernel->RowFactor(), kernel->ColumnFactor()).first->second;
    across.images[i].kernel = &first;
    across.images[i].output = between[i];
    down.images[i].kernel = &second;
    down.images[i].input = between[i];
  }
  return InOrder({prepare(across, workspace), prepare(down, workspace)});
}

}  // namespace sluice::cuda
