#include "kernels/cuda/lane.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "kernels/cuda/enqueue.h"
#include "kernels/cuda/linear/selection.h"
#include "kernels/cuda/staging.h"
#include "kernels/strips.h"

namespace sluice::cuda {
namespace {

// Waking from sleep costs 0.1 ms. That matters to a lone image, but not once the lanes overlap.
constexpr std::chrono::microseconds kPollingAlone{1000};
constexpr std::chrono::microseconds kPollingLastStrips{2000};
constexpr std::chrono::microseconds kNoPolling{0};

// Other lanes cannot hide the copies of an image past this, and must not queue behind its upload.
constexpr std::size_t kHugeBytes = std::size_t{64} << 20;

bool IsHuge(const Work& work) { return work.input.shape.bytes() > kHugeBytes; }

bool AllowsStrips(const Work& work) {
  const auto whole_on_host = [](const ConstImageView& view) {
    return view.space == MemorySpace::kHost && view.packed();
  };
  const Implementation* named = FindImplementation(work.plan->implementation);
  return whole_on_host(work.input) && whole_on_host(work.output) &&
         (named == nullptr || named->allows_strips);
}

// Enqueue does the filtering. A lane adds what a server needs: uploads in a stream of their own,
// strips, and the time of each stage.
class CudaLane final : public Lane {
 public:
  CudaLane(const CudaOptions& options, LaneCommons& commons)
      : options_(options),
        commons_(commons),
        allocator_(commons.device),
        timeline_(options.device, commons.clock) {}

  BatchOutcome Run(std::span<const Work> batch, Backlog backlog) override {
    CheckBatch(batch);
    UseDevice(options_.device);
    const Busy busy(*this);
    Pacer pacer(commons_.device, batch, [this] { WaitFor(stream_.get()); }, &commons_.pieces);
    Workspace workspace(stream_.get(), allocator_, commons_.device, &pacer);
    try {
      timeline_.Clear();
      const std::vector<RowStrip> strips = StripsOf(batch, backlog);
      if (strips.size() < 2) return Filter(batch, workspace);
      return FilterInStrips(batch.front(), strips, backlog, workspace);
    } catch (...) {
      commons_.uploads.Drain();  // No copy may still be touching the images.
      if (huge_uploads_) huge_uploads_->Drain();
      if (strip_downloads_) strip_downloads_->Drain();
      throw;
    }
  }

 private:
  // Counts the lane as busy. Its end waits for the lane's stream, which lets the pool shrink.
  class Busy {
   public:
    explicit Busy(CudaLane& lane) : lane_(lane) { ++lane_.commons_.busy_lanes; }
    Busy(const Busy&) = delete;
    Busy& operator=(const Busy&) = delete;
    ~Busy() {
      lane_.stream_.Drain();
      --lane_.commons_.busy_lanes;
    }

   private:
    CudaLane& lane_;
  };

  [[nodiscard]] bool IsAlone() const { return commons_.busy_lanes == 1; }

  // Strips are for the ends of a run of images. Between them other lanes fill the gaps, and whole
  // images copy faster than strips.
  [[nodiscard]] std::vector<RowStrip> StripsOf(std::span<const Work> batch, Backlog backlog) const {
    const Work& work = batch.front();
    const bool pay = IsAlone() || backlog == Backlog::kNone || IsHuge(work);
    if (batch.size() > 1 || !pay || !AllowsStrips(work)) return {};
    return SplitIntoStrips(*work.plan, work.input.shape, options_.strip_bytes);
  }

  BatchOutcome Filter(std::span<const Work> batch, Workspace& workspace) {
    const Staging staging(batch, workspace);
    const Event* arrived = nullptr;
    if (staging.copies_inputs()) {
      Upload(batch.front(), [&](cudaStream_t stream) {
        arrived = &timeline_.Add(Stage::kUpload, stream, [&] { staging.CopyInputs(stream); });
      });
    }
    cudaStream_t stream = stream_.get();
    // Its tables are made while the images arrive.
    Enqueued queued = Enqueue(staging.staged(), workspace, [&](const Launch& launch) {
      if (arrived != nullptr) arrived->MakeWait(stream);
      timeline_.Add(Stage::kKernel, stream, launch);
    });
    if (staging.copies_outputs()) {
      timeline_.Add(Stage::kDownload, stream, [&] { staging.CopyOutputs(stream); });
    }
    // A result that stays on the device has a codec ahead of it, beside which waking costs little.
    const bool polls = IsAlone() && staging.copies_outputs();
    std::vector<Span> spans = timeline_.Finish(polls ? kPollingAlone : kNoPolling);
    return {std::move(queued.implementations), std::move(spans), queued.Failures()};
  }

  // The input stays whole on the device. While one strip is filtered, the next arrives and the one
  // before leaves.
  BatchOutcome FilterInStrips(const Work& image, std::span<const RowStrip> strips, Backlog backlog,
                              Workspace& workspace) {
    if (!strip_downloads_) strip_downloads_.emplace();
    cudaStream_t downloads = strip_downloads_->get();
    const std::size_t input_row = image.input.shape.row_bytes();
    const std::size_t output_row = image.output.shape.row_bytes();
    std::byte* input = workspace.Allocate(image.input.shape.bytes());
    std::vector<const Event*> arrivals;
    Upload(image, [&](cudaStream_t stream) {
      std::size_t uploaded = 0;
      for (const RowStrip& strip : strips) {
        const std::size_t from = std::exchange(uploaded, strip.bottom * input_row);
        arrivals.push_back(&timeline_.Add(Stage::kUpload, stream, [&] {
          CopyUnlessCancelled(image, input + from, image.input.data + from, uploaded - from,
                              stream);
        }));
      }
    });

    BatchOutcome outcome;
    auto arrived = arrivals.begin();
    for (const RowStrip& strip : strips) {
      Work part = image;
      part.input.shape.height = part.output.shape.height = strip.bottom - strip.top;
      part.input.space = part.output.space = MemorySpace::kDevice;
      part.input.data = input + strip.top * input_row;
      part.output.data = workspace.Allocate(part.output.shape.bytes());
      const auto between_copies = [&](const Launch& launch) {
        (*arrived++)->MakeWait(stream_.get());
        timeline_.Add(Stage::kKernel, stream_.get(), launch).MakeWait(downloads);
        timeline_.Add(Stage::kDownload, downloads, [&] {
          CopyUnlessCancelled(image, image.output.data + strip.first * output_row,
                              part.output.data + (strip.first - strip.top) * output_row,
                              (strip.last - strip.first) * output_row, downloads);
        });
      };
      outcome.implementations = Enqueue({&part, 1}, workspace, between_copies).implementations;
    }
    const bool last = backlog == Backlog::kNone || IsAlone();
    outcome.spans = timeline_.Finish(last ? kPollingLastStrips : kNoPolling);
    return outcome;
  }

  // Gives `queue` a stream to itself, which may write to all that is allocated so far. `first` is
  // the batch's first image.
  void Upload(const Work& first, const std::function<void(cudaStream_t)>& queue) {
    allocated_.Record(stream_.get());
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

  CudaOptions options_;
  LaneCommons& commons_;
  PoolAllocator allocator_;
  Stream stream_;
  Timeline timeline_;
  Event allocated_;
  // Made when first needed, as the GPU has few queues for all streams to share.
  std::optional<Stream> huge_uploads_;
  std::optional<Stream> strip_downloads_;
};

}  // namespace

std::size_t LaneBytes(const Work& work, const CudaOptions& options, const Target& target) {
  // The outputs of all strips, each with the rows that it shares, are kept until the last is done.
  const bool may_be_cut = AllowsStrips(work) && work.input.shape.bytes() / options.strip_bytes >= 2;
  return DeviceBytes(work, target) +
         (may_be_cut ? work.output.shape.bytes() / kStripRowsForEachSharedRow : 0);
}

std::unique_ptr<Lane> MakeLane(const CudaOptions& options, LaneCommons& commons) {
  UseDevice(options.device);
  return std::make_unique<CudaLane>(options, commons);
}

}  // namespace sluice::cuda
