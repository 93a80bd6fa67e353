#include "server/pipeline/cpu_codecs.h"

#include <algorithm>
#include <nvtx3/nvtx3.hpp>
#include <utility>

namespace sluice::server {
namespace {

// About what a small image takes to code.
constexpr std::chrono::milliseconds kSmallImagePatience{2};

codecs::Cancelled WhenAbandoned(const Job& job) {
  return [&job] { return job.recipient.expired(); };
}

void Decode(Job& job) {
  const nvtx3::scoped_range range("decode");
  const Lease file = std::move(job.file);
  if (job.input.place == Place::kDevice) job.input.SpillToHost();
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): only probed files come here
  const codecs::FileInfo& info = job.file_info.value();
  std::vector<codecs::Page> pages;
  if (job.stack.empty()) pages.push_back({job.input.view()});
  for (const StackPage& page : job.stack) pages.push_back({page.input});
  job.decoded.warnings = codecs::Decode(job.file_bytes, info, pages, WhenAbandoned(job));
  for (std::size_t i = 0; i < pages.size(); ++i) {
    (job.stack.empty() ? job.decoded.metadata : job.stack[i].metadata) =
        std::move(pages[i].metadata);
  }
  job.next = Station::kFilter;
}

void Encode(Job& job) {
  const nvtx3::scoped_range range("encode");
  std::vector<codecs::ResultPage> pages;
  const auto add = [&](const Plan& plan, const Shape& input, ImageView output,
                       codecs::Metadata& metadata) {
    metadata.nodata = plan.kind.OutputNodata();
    const ImageChange change = PureScaling(input, output.shape, metadata);
    pages.push_back({output, std::move(metadata), change});
  };
  if (job.stack.empty()) add(*job.plan, job.input.shape, job.output.view(), job.decoded.metadata);
  for (StackPage& page : job.stack) add(*page.plan, page.input.shape, page.output, page.metadata);
  job.encoded = codecs::Encode(pages, job.encoding, WhenAbandoned(job));
  job.next = Station::kDeliver;
}

void Code(Job& job) {
  const Stage stage = job.next == Station::kDecode ? Stage::kDecode : Stage::kEncode;
  job.EndStage(Stage::kWait);
  try {
    stage == Stage::kDecode ? Decode(job) : Encode(job);
  } catch (const std::exception&) {
    job.report.status = CurrentExceptionStatus();
  }
  job.EndStage(stage);
}

}  // namespace

CpuCodecs::CpuCodecs(std::shared_ptr<Cores> cores, int threads, Forward forward)
    : cores_(std::move(cores)),
      threads_(threads > 0 ? std::min(threads, cores_->count()) : cores_->count()),
      forward_(std::move(forward)) {
  nvtx3::mark("start");  // NVTX sets itself up at its first call, which must not race with others.
  for (int worker = 0; worker < threads_ + (threads_ + 3) / 4; ++worker) {
    workers_.emplace_back([this, worker] { Serve(worker >= threads_); });
  }
}

void CpuCodecs::Stop() {
  batcher_.Close();
  workers_.clear();
}

void CpuCodecs::CodeOnACore(Job& job) {
  if (Batcher::IsSmall(job)) {
    // No core comes free soon while large images are coded.
    const Cores::Turn turn =
        cores_->Take(large_jobs_ > 0 ? std::chrono::milliseconds(0) : kSmallImagePatience);
    return Code(job);
  }
  const Cores::Turn turn = cores_->Take();
  if (job.recipient.expired()) return;  // It comes back to the batcher, which drops it.
  ++large_jobs_;
  Code(job);
  --large_jobs_;
}

void CpuCodecs::Serve(bool only_small) {
  const auto take = [&] { return only_small ? batcher_.TakeSmall() : batcher_.Take(); };
  for (auto batch = take(); !batch.empty(); batch = take()) {
    CodeOnACore(*batch.front());
    forward_(std::move(batch.front()));
  }
}

}  // namespace sluice::server
