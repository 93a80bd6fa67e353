#include "kernels/cuda/placement.h"

#include "kernels/cuda/batch.h"

namespace sluice::cuda {
namespace {

template <class View>
std::vector<std::byte*> Place(std::span<const Work> batch, View Work::* side,
                              bool Work::* on_device, Workspace& workspace) {
  std::vector<Shape> shapes;
  for (const Work& work : batch) {
    if (!(work.*on_device)) shapes.push_back((work.*side).shape);
  }
  const auto allocated =
      shapes.empty() ? std::vector<std::byte*>() : AllocateImages(shapes, workspace);
  auto next = allocated.begin();
  std::vector<std::byte*> places;
  for (const Work& work : batch) {
    places.push_back(work.*on_device ? const_cast<std::byte*>((work.*side).data) : *next++);
  }
  return places;
}

// Copies that the driver takes in one call, which halves the cost of each for small images.
class Copies {
 public:
  void Add(void* to, const void* from, std::size_t bytes) {
    if (to == from) return;
    to_.push_back(to);
    from_.push_back(from);
    bytes_.push_back(bytes);
  }

  void Queue(cudaStream_t stream) const {
    if (to_.empty()) return;
    if (to_.size() == 1) return Copy(to_.front(), from_.front(), bytes_.front(), stream);
    cudaMemcpyAttributes attributes{.srcAccessOrder = cudaMemcpySrcAccessOrderStream};
    std::size_t first = 0;
    Check(cudaMemcpyBatchAsync(to_.data(), from_.data(), bytes_.data(), to_.size(), &attributes,
                               &first, 1, stream),
          "copying images");
  }

 private:
  std::vector<void*> to_;
  std::vector<const void*> from_;
  std::vector<std::size_t> bytes_;
};

}  // namespace

Placement::Placement(std::span<const Work> batch, Workspace& workspace)
    : batch_(batch),
      inputs_(Place(batch, &Work::input, &Work::input_on_device, workspace)),
      outputs_(Place(batch, &Work::output, &Work::output_on_device, workspace)) {}

void Placement::Upload(cudaStream_t stream) const {
  Copies copies;
  for (std::size_t i = 0; i < batch_.size(); ++i) {
    copies.Add(inputs_[i], batch_[i].input.data, batch_[i].input.shape.bytes());
  }
  copies.Queue(stream);
}

void Placement::Download(cudaStream_t stream) const {
  Copies copies;
  for (std::size_t i = 0; i < batch_.size(); ++i) {
    copies.Add(batch_[i].output.data, outputs_[i], batch_[i].output.shape.bytes());
  }
  copies.Queue(stream);
}

}  // namespace sluice::cuda
