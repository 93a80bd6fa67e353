#include "server/pipeline/pipeline.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "common/text.h"

namespace sluice::server {
namespace {

void Append(std::vector<std::string>& to, const std::vector<std::string>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

void Decode(Job& job) {
  const Lease file = std::move(job.file);
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): Submit sends only probed files here
  const codecs::FileInfo& info = job.file_info.value();
  codecs::Decoded decoded =
      codecs::Decode({file.get(), job.file_bytes}, info, job.encoding.order, job.input);
  job.metadata = std::move(decoded.metadata);
  Append(job.report.warnings, decoded.warnings);
}

void Encode(Job& job) {
  codecs::Encoded encoded = codecs::Encode(job.output, job.metadata, job.encoding);
  job.encoded = std::move(encoded.bytes);
  job.result = std::as_bytes(std::span(job.encoded));
  job.report.shape = encoded.shape;
  Append(job.report.warnings, encoded.warnings);
}

void Deliver(JobPtr job) {
  const std::span<std::byte> room = job->shared.room;
  if (!job->result.empty() && job->result.size() <= room.size()) {
    if (job->result.data() != room.data()) std::ranges::copy(job->result, room.begin());
    job->result = room.first(job->result.size());
    job->result_in_room = true;
  }
  if (const auto recipient = job->recipient.lock()) recipient->OnResult(std::move(job));
}

[[noreturn]] void RefuseSize(std::string_view what, double bytes, const Budget& budget,
                             std::string_view flag) {
  throw Error(Reason::kTooLarge,
              std::format("{} {:.0f} MiB; the server's limit is {} MiB ({})", what,
                          std::ceil(bytes / kMiB), budget.capacity() / kMiB, flag));
}

}  // namespace

Pipeline::Pipeline(std::vector<std::unique_ptr<Backend>> backends, const PipelineConfig& config)
    : files_(Budget::Heap(config.file_bytes)),
      pool_(Budget::Pool(backends.front()->AllocateHost(config.pool_bytes), config.pool_bytes)),
      large_(Budget::Heap(config.large_bytes)),
      codecs_(config.codec_threads) {
  codecs::Initialize();
  for (auto& backend : backends) {
    const int lanes = config.lanes > 0 ? config.lanes : backend->preferred_lanes();
    engines_.push_back(std::make_unique<Engine>(
        std::move(backend), lanes, [this](JobPtr job) { OnFiltered(std::move(job)); }));
  }
}

// These threads hand jobs to the engines, so they end first.
Pipeline::~Pipeline() {
  intake_.Stop();
  codecs_.Stop();
}

std::vector<std::string> Pipeline::Implementations() const {
  std::vector<std::string> names;
  for (const auto& engine : engines_) {
    for (const std::string& name : engine->backend().implementations()) {
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
  }
  return names;
}

ServerInfo Pipeline::Describe() const {
  const Engine& first = *engines_.front();
  return {.version = Version(),
          .backend = first.backend().name(),
          .devices = {first.backend().device()},
          .implementations = Implementations(),
          .lanes = first.lanes(),
          .codec_threads = codecs_.size(),
          .limits = {{"max_file_bytes", files_->capacity()},
                     {"pool_bytes", pool_->capacity()},
                     {"large_bytes", large_->capacity()},
                     {"max_chain_steps", kMaxChainSteps},
                     {"max_kernel_side", kMaxKernelSide},
                     {"max_dense_taps", kMaxDenseTaps}},
          .usage = {{"file_bytes", files_->lent()},
                    {"pool_bytes", pool_->lent()},
                    {"large_bytes", large_->lent()}}};
}

Engine& Pipeline::EngineFor(const Chain& chain) const {
  const std::string& name = chain.options().implementation;
  for (const auto& engine : engines_) {
    if (!engine->backend().Offers(name)) continue;
    engine->backend().Check(*chain.WidestPlan());
    return *engine;
  }
  throw Error(
      Reason::kBadOption,
      std::format("this server ({} back end) has no implementation {}; choose from {}",
                  engines_.front()->backend().name(), Quoted(name), Join(Implementations())));
}

Budget& Pipeline::FileBudget(std::size_t bytes) const {
  if (bytes <= files_->capacity()) return *files_;
  RefuseSize("the file has", static_cast<double>(bytes), *files_, "--file-mib");
}

// An image that filled the pool would stop all others while it is decoded, filtered and sent.
Budget& Pipeline::PixelBudget(double bytes) const {
  if (bytes <= static_cast<double>(stream_quota_bytes())) return *pool_;
  if (bytes <= static_cast<double>(large_->capacity())) return *large_;
  RefuseSize("filtering this image takes", bytes, *large_, "--large-mib");
}

void Pipeline::Submit(JobPtr job) {
  const auto enqueue = [](JobPtr ready) {
    Engine& engine = *ready->engine;
    engine.Add(std::move(ready));
  };
  if (!job->report.status.ok()) return Deliver(std::move(job));
  if (!job->file_info) return enqueue(std::move(job));
  RunCodec(std::move(job), Stage::kDecode, Decode, enqueue);
}

void Pipeline::OnFiltered(JobPtr job) {
  if (!job->report.status.ok()) return Deliver(std::move(job));
  if (job->encoding.format != Format::kRaw) {
    return RunCodec(std::move(job), Stage::kEncode, Encode, Deliver);
  }
  job->result = {job->output.data, job->output.shape.bytes()};
  job->report.shape = job->output.shape;
  Deliver(std::move(job));
}

void Pipeline::RunCodec(JobPtr job, Stage stage, void (*code)(Job&),
                        std::function<void(JobPtr)> next) {
  codecs_.Post([job = std::move(job), stage, code, next = std::move(next)]() mutable {
    if (job->recipient.expired()) return;
    job->EndStage(Stage::kWait);
    try {
      code(*job);
    } catch (const std::exception&) {
      job->report.status = CurrentExceptionStatus();
    }
    job->EndStage(stage);
    if (!job->report.status.ok()) return Deliver(std::move(job));
    next(std::move(job));
  });
}

}  // namespace sluice::server
