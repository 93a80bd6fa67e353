#include "kernels/cuda/lane.h"

#include <algorithm>
#include <deque>
#include <optional>

#include "kernels/bands.h"
#include "kernels/cuda/program.h"
#include "kernels/cuda/runtime.h"
#include "kernels/cuda/timeline.h"

namespace sluice::cuda {
namespace {

// Waking from sleep costs 0.1 ms. That matters to a lone image, but not once the lanes overlap.
constexpr std::chrono::microseconds kPollingAlone{1000};

class CudaLane final : public Lane {
 public:
  CudaLane(const CudaOptions& options, std::atomic<int>& busy_lanes)
      : options_(options), busy_lanes_(busy_lanes), timeline_(options.device) {}

  BatchOutcome Run(std::span<const Work> batch) override {
    UseDevice(options_.device);
    ++busy_lanes_;
    try {
      timeline_.Clear();
      const std::vector<Band> bands = BandsOf(batch);
      BatchOutcome outcome = bands.size() > 1 ? FilterInBands(batch.front(), bands) : Filter(batch);
      Release();
      return outcome;
    } catch (...) {
      if (uploads_) uploads_->Drain();  // No copy may still be touching the images.
      if (downloads_) downloads_->Drain();
      Release();
      throw;
    }
  }

 private:
  [[nodiscard]] std::vector<Band> BandsOf(std::span<const Work> batch) const {
    const Work& work = batch.front();
    // A texture needs more alignment than a band has, and a named `fft` judges a whole image.
    const std::string& name = work.plan->implementation;
    if (batch.size() > 1 || work.input_on_device || work.output_on_device ||
        name.starts_with("texture") || name == "fft") {
      return {};
    }
    return SplitIntoBands(*work.plan, work.input.shape, options_.band_bytes);
  }

  BatchOutcome Filter(std::span<const Work> batch) {
    cudaStream_t stream = workspace_.stream();
    const Program program(batch, workspace_);
    if (!std::ranges::all_of(batch, &Work::input_on_device)) {
      timeline_.Add(Stage::kUpload, stream, [&] { program.Upload(); });
    }
    timeline_.Add(Stage::kKernel, stream, [&] { program.Run(); });
    if (!std::ranges::all_of(batch, &Work::output_on_device)) {
      timeline_.Add(Stage::kDownload, stream, [&] { program.Download(); });
    }
    return Finish(program);
  }

  // The input stays whole on the device. While one band is filtered, the next arrives and the one
  // before leaves.
  BatchOutcome FilterInBands(const Work& image, std::span<const Band> bands) {
    if (!uploads_) uploads_.emplace();
    if (!downloads_) downloads_.emplace();
    const Shape& shape = image.input.shape;
    const std::size_t input_row = shape.bytes() / shape.height;
    const std::size_t output_row = image.output.shape.bytes() / shape.height;
    std::byte* input = workspace_.Allocate(shape.bytes());
    allocated_.Record(workspace_.stream());
    allocated_.MakeWait(uploads_->get());

    std::deque<Work> parts;
    std::optional<Program> program;
    std::size_t uploaded = 0;
    for (const Band& band : bands) {
      const std::size_t needed = band.bottom * input_row;
      const Event& arrived = timeline_.Add(Stage::kUpload, uploads_->get(), [&] {
        Copy(input + uploaded, image.input.data + uploaded, needed - uploaded, uploads_->get());
      });
      uploaded = needed;

      const Shape rows{shape.width, band.bottom - band.top, shape.channels, shape.type};
      parts.push_back({.plan = image.plan,
                       .input = {input + band.top * input_row, rows},
                       .output = {.shape = image.plan->OutputShape(rows)},
                       .input_on_device = true});
      program.emplace(std::span(&parts.back(), 1), workspace_);
      arrived.MakeWait(workspace_.stream());
      timeline_.Add(Stage::kKernel, workspace_.stream(), [&] { program->Run(); })
          .MakeWait(downloads_->get());

      timeline_.Add(Stage::kDownload, downloads_->get(), [&] {
        Copy(image.output.data + band.first * output_row,
             program->outputs().front() + (band.first - band.top) * output_row,
             (band.last - band.first) * output_row, downloads_->get());
      });
    }
    return Finish(program.value());
  }

  BatchOutcome Finish(const Program& program) {
    std::vector<Span> spans =
        timeline_.Finish(busy_lanes_ == 1 ? kPollingAlone : std::chrono::microseconds{});
    BatchOutcome outcome = program.Outcome();
    outcome.spans = std::move(spans);
    return outcome;
  }

  void Release() noexcept {
    workspace_.Release();
    --busy_lanes_;
  }

  CudaOptions options_;
  std::atomic<int>& busy_lanes_;
  Workspace workspace_;
  Timeline timeline_;
  Event allocated_;
  // Made for the first bands, as streams past the eighth share the GPU's queues.
  std::optional<Stream> uploads_;
  std::optional<Stream> downloads_;
};

}  // namespace

std::unique_ptr<Lane> MakeLane(const CudaOptions& options, std::atomic<int>& busy_lanes) {
  UseDevice(options.device);
  return std::make_unique<CudaLane>(options, busy_lanes);
}

}  // namespace sluice::cuda
