#include "kernels/cuda/lane.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "kernels/bands.h"
#include "kernels/cuda/program.h"
#include "kernels/cuda/timeline.h"

namespace sluice::cuda {
namespace {

// Waking from sleep costs 0.1 ms. That matters to a lone image, but not once the lanes overlap.
constexpr std::chrono::microseconds kPollingAlone{1000};
constexpr std::chrono::microseconds kPollingLastBands{2000};
constexpr std::chrono::microseconds kNoPolling{0};

// Other lanes cannot hide the copies of an image past this, and must not queue behind its upload.
constexpr std::size_t kHugeBytes = std::size_t{64} << 20;

bool IsHuge(const Work& work) { return work.input.shape.bytes() > kHugeBytes; }

class CudaLane final : public Lane {
 public:
  CudaLane(const CudaOptions& options, LaneCommons& commons)
      : options_(options), commons_(commons), timeline_(options.device, commons.clock) {}

  BatchOutcome Run(std::span<const Work> batch) override {
    UseDevice(options_.device);
    ++commons_.busy_lanes;
    try {
      timeline_.Clear();
      const std::vector<Band> bands = BandsOf(batch);
      BatchOutcome outcome = bands.size() > 1 ? FilterInBands(batch.front(), bands) : Filter(batch);
      Release();
      return outcome;
    } catch (...) {
      commons_.uploads.Drain();  // No copy may still be touching the images.
      if (huge_uploads_) huge_uploads_->Drain();
      if (band_downloads_) band_downloads_->Drain();
      Release();
      throw;
    }
  }

 private:
  [[nodiscard]] bool IsAlone() const { return commons_.busy_lanes == 1; }

  // For the ends of a run of images. Between them other lanes fill the gaps, and whole images copy
  // faster than bands.
  [[nodiscard]] std::vector<Band> BandsOf(std::span<const Work> batch) const {
    const Work& work = batch.front();
    // A texture needs more alignment than a band has, and a named `fft` judges a whole image.
    const std::string& name = work.plan->implementation;
    if (batch.size() > 1 || work.input_on_device || work.output_on_device ||
        name.starts_with("texture") || name == "fft" ||
        !(IsAlone() || work.last_in_line || IsHuge(work))) {
      return {};
    }
    return SplitIntoBands(*work.plan, work.input.shape, options_.band_bytes);
  }

  BatchOutcome Filter(std::span<const Work> batch) {
    const Placement placement(batch, workspace_);
    const Event* arrived = nullptr;
    if (!std::ranges::all_of(batch, &Work::input_on_device)) {
      Upload(batch.front(), [&](cudaStream_t stream) {
        arrived = &timeline_.Add(Stage::kUpload, stream, [&] { placement.Upload(stream); });
      });
    }
    const Program program(placement, workspace_);  // Made while the images arrive.
    cudaStream_t stream = workspace_.stream();
    if (arrived != nullptr) arrived->MakeWait(stream);
    timeline_.Add(Stage::kKernel, stream, [&] { program.Run(); });
    if (!std::ranges::all_of(batch, &Work::output_on_device)) {
      timeline_.Add(Stage::kDownload, stream, [&] { placement.Download(stream); });
    }
    std::vector<Span> spans = timeline_.Finish(IsAlone() ? kPollingAlone : kNoPolling);
    BatchOutcome outcome = program.Outcome();
    outcome.spans = std::move(spans);
    return outcome;
  }

  // The input stays whole on the device. While one band is filtered, the next arrives and the one
  // before leaves.
  BatchOutcome FilterInBands(const Work& image, std::span<const Band> bands) {
    if (!band_downloads_) band_downloads_.emplace();
    cudaStream_t downloads = band_downloads_->get();
    const Shape& shape = image.input.shape;
    const std::size_t input_row = shape.bytes() / shape.height;
    const std::size_t output_row = image.output.shape.bytes() / shape.height;
    std::byte* input = workspace_.Allocate(shape.bytes());
    std::vector<const Event*> arrivals;
    Upload(image, [&](cudaStream_t stream) {
      std::size_t uploaded = 0;
      for (const Band& band : bands) {
        const std::size_t from = std::exchange(uploaded, band.bottom * input_row);
        arrivals.push_back(&timeline_.Add(Stage::kUpload, stream, [&] {
          Copy(input + from, image.input.data + from, uploaded - from, stream);
        }));
      }
    });

    BatchOutcome outcome;
    auto arrived = arrivals.begin();
    for (const Band& band : bands) {
      const Shape rows{shape.width, band.bottom - band.top, shape.channels, shape.type};
      const Work part{.plan = image.plan,
                      .input = {input + band.top * input_row, rows},
                      .output = {.shape = image.plan->OutputShape(rows)},
                      .input_on_device = true};
      const Placement placement({&part, 1}, workspace_);
      const Program program(placement, workspace_);
      (*arrived++)->MakeWait(workspace_.stream());
      timeline_.Add(Stage::kKernel, workspace_.stream(), [&] { program.Run(); })
          .MakeWait(downloads);
      outcome = program.Outcome();

      timeline_.Add(Stage::kDownload, downloads, [&] {
        Copy(image.output.data + band.first * output_row,
             placement.outputs().front() + (band.first - band.top) * output_row,
             (band.last - band.first) * output_row, downloads);
      });
    }
    outcome.spans =
        timeline_.Finish(image.last_in_line || IsAlone() ? kPollingLastBands : kNoPolling);
    return outcome;
  }

  // Gives `queue` a stream to itself, which may write to all that is allocated so far. `first` is
  // the batch's first image.
  void Upload(const Work& first, const std::function<void(cudaStream_t)>& queue) {
    allocated_.Record(workspace_.stream());
    std::unique_lock lock(commons_.uploads_mutex, std::defer_lock);
    const Stream* stream = &commons_.uploads;
    if (IsHuge(first)) {
      stream = huge_uploads_ ? &*huge_uploads_ : &huge_uploads_.emplace();
    } else {
      lock.lock();
    }
    allocated_.MakeWait(stream->get());
    queue(stream->get());
  }

  void Release() noexcept {
    workspace_.Release();
    --commons_.busy_lanes;
  }

  CudaOptions options_;
  LaneCommons& commons_;
  Workspace workspace_;
  Timeline timeline_;
  Event allocated_;
  // Made when first needed, as the GPU has few queues for all streams to share.
  std::optional<Stream> huge_uploads_;
  std::optional<Stream> band_downloads_;
};

}  // namespace

std::unique_ptr<Lane> MakeLane(const CudaOptions& options, LaneCommons& commons) {
  UseDevice(options.device);
  return std::make_unique<CudaLane>(options, commons);
}

}  // namespace sluice::cuda
