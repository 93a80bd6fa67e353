#pragma once

#include "common/operations/known_table.h"
#include "kernels/cuda/choice.h"

namespace sluice::cuda {

inline Choice Choose(const KnownTable& table, const PassBatch& /*batch*/,
                     const Target& /*target*/) {
  return {"", [&table](const PassBatch& batch, Workspace& workspace) -> Launch {
            return [images = batch.images, values = workspace.Upload(*table.values),
                    stream = workspace.stream()] {
              for (const PassImage& image : images)
                Copy(image.output, values, image.width * sizeof(float), stream);
            };
          }};
}

}  // namespace sluice::cuda
