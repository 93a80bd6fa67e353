#include <map>
#include <utility>

#include "kernels/cuda/linear/forms.h"

namespace sluice::cuda {
namespace {

std::size_t FloatImageBytes(const PassBatch& batch, const PassImage& image) {
  return AlignedBytes({image.width, image.height, batch.settings.channels, SampleType::kF32});
}

Launch PrepareBoth(const PassBatch& batch, Workspace& workspace, Prepare* columns, Prepare* rows) {
  PassBatch down = batch;
  down.settings.output_type = SampleType::kF32;
  down.settings.epilogue = {};

  PassBatch across = batch;
  across.settings.input_type = SampleType::kF32;
  across.settings.premultiply = false;
  const auto column_sum = static_cast<float>(batch.kernel().ColumnFactor().Sum());
  across.settings.outside *= column_sum;
  across.settings.outside_last_channel *= column_sum;

  std::byte* between = workspace.Temporary(BytesBetweenLaunches(batch));
  std::map<const Kernel*, std::pair<Kernel, Kernel>> factors;
  for (std::size_t i = 0; i < batch.images.size(); ++i) {
    const Kernel* kernel = batch.images[i].kernel;
    const auto& [column, row] =
        factors.try_emplace(kernel, kernel->ColumnFactor(), kernel->RowFactor()).first->second;
    down.images[i].kernel = &column;
    down.images[i].output = between;
    across.images[i].kernel = &row;
    across.images[i].input = between;
    between += FloatImageBytes(batch, batch.images[i]);
  }
  return InOrder({columns(down, workspace), rows(across, workspace)});
}

}  // namespace

std::size_t BytesBetweenLaunches(const PassBatch& batch) {
  std::size_t bytes = 0;
  for (const PassImage& image : batch.images) bytes += FloatImageBytes(batch, image);
  return bytes;
}

Launch PrepareColumnsThenRows(const PassBatch& batch, Workspace& workspace, Prepare* columns,
                              Prepare* rows) {
  const auto both = [&](const PassBatch& part) {
    return PrepareBoth(part, workspace, columns, rows);
  };
  // The second launch reads a constant border as the first would have left it. Unless it is zero,
  // that depends on the taps.
  return batch.settings.outside_last_channel == 0 ? both(batch) : ForEachKernel(batch, both);
}

}  // namespace sluice::cuda
