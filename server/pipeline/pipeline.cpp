#include "server/pipeline/pipeline.h"

#include <algorithm>
#include <format>
#include <utility>

#include "common/base/heap.h"
#include "common/base/text.h"

namespace sluice::server {
namespace {

constexpr std::size_t kLeastExtraBytes = 64 * kMiB;
constexpr std::size_t kUncountedMetadataBytes = 8192;

std::shared_ptr<Region> AllocateRegion(std::size_t bytes) {
  const std::shared_ptr<std::byte[]> pages = AllocatePages(bytes);
  return std::make_shared<Region>(std::shared_ptr<std::byte>(pages, pages.get()), bytes);
}

void Conclude(Job& job) {
  const bool raw = job.encoding.format == Format::kRaw;
  job.report.shape = raw ? job.output.shape : job.encoded.shape;
  job.result = raw ? std::span(job.output.data, job.output.shape.bytes())
                   : std::as_bytes(std::span(job.encoded.bytes));
  const std::span<std::byte> room = job.shared.room;
  if (job.result.size() > room.size()) return;
  if (job.result.data() != room.data()) std::ranges::copy(job.result, room.begin());
  job.result = room.first(job.result.size());
  job.result_in_room = true;
}

void Deliver(JobPtr job) {
  job->engine_load.reset();
  const auto recipient = job->recipient.lock();
  if (recipient == nullptr) return;
  for (const auto* warnings : {&job->decoded.warnings, &job->encoded.warnings}) {
    job->report.warnings.insert(job->report.warnings.end(), warnings->begin(), warnings->end());
  }
  if (job->report.status.ok()) Conclude(*job);
  recipient->OnResult(std::move(job));
}

}  // namespace

Pipeline::Pipeline(std::vector<Processor> processors, std::shared_ptr<Cores> cores,
                   const PipelineConfig& config)
    : limits_(config.limits),
      pin_pool_(config.pin_pool),
      files_(Budget::Heap(config.file_bytes)),
      pool_memory_(AllocateRegion(config.pool_bytes)),
      pool_(Budget::Pool({pool_memory_, pool_memory_->data()}, config.pool_bytes)),
      large_(Budget::Heap(config.large_bytes)),
      extras_(Budget::Quota(std::max(config.pool_bytes, kLeastExtraBytes))),
      codecs_(std::move(cores), config.codec_threads, std::bind_front(&Pipeline::Submit, this)) {
  for (Processor& processor : processors) {
    engines_.push_back(std::make_unique<Engine>(std::move(processor), config.engine,
                                                std::bind_front(&Pipeline::Submit, this)));
  }
}

// The stations hand jobs to each other, so all stop before any ends.
Pipeline::~Pipeline() {
  intake_.Stop();
  codecs_.Stop();
  for (const auto& engine : engines_) engine->Stop();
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
  std::vector<std::string> devices;
  int lanes = 0;
  std::size_t device_bytes = 0;
  std::size_t device_bytes_lent = 0;
  std::size_t waiting = files_->waiting() + pool_->waiting() + large_->waiting();
  for (const auto& engine : engines_) {
    if (engine->backend().name() != first.backend().name()) continue;
    devices.push_back(engine->backend().device());
    lanes += engine->lanes();
    if (const DeviceCodecs* codecs = engine->codecs()) {
      device_bytes += codecs->memory().capacity();
      device_bytes_lent += codecs->memory().lent();
      waiting += codecs->memory().waiting();
    }
  }
  std::vector<Quantity> limits = limits_.Describe();
  limits.insert(limits.end(),
                {{"max_file_bytes", std::min(files_->capacity(), limits_.image_bytes)},
                 {"file_bytes", files_->capacity()},
                 {"pool_bytes", pool_->capacity()},
                 {"large_bytes", large_->capacity()},
                 {"extra_bytes", extras_->capacity()},
                 {"device_bytes", device_bytes},
                 {"threads", static_cast<std::uint64_t>(codecs_.cores().count())}});
  return {.version = Version(),
          .backend = first.backend().name(),
          .devices = devices,
          .implementations = Implementations(),
          .lanes = lanes,
          .codec_threads = codecs_.threads(),
          .limits = limits,
          .usage = {{"file_bytes", files_->lent()},
                    {"pool_bytes", pool_->lent()},
                    {"large_bytes", large_->lent()},
                    {"extra_bytes", extras_->lent()},
                    {"device_bytes", device_bytes_lent},
                    {"waiting_images", waiting},
                    {"decoding_images", decoding_.count()},
                    {"filtering_images", filtering_.count()},
                    {"encoding_images", encoding_.count()},
                    {"sending_images", sending_.count()}}};
}

Status Pipeline::Health() const {
  for (const auto& engine : engines_) {
    if (Status health = engine->backend().Health(); !health.ok()) return health;
  }
  return {};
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

Engine& Pipeline::LeastLoaded(const Engine& like) const {
  return **std::ranges::min_element(engines_, {}, [&](const auto& engine) {
    return std::pair(engine->backend().name() != like.backend().name(), engine->load().lent());
  });
}

Budget& Pipeline::FileBudget(std::size_t bytes) const {
  limits_.CheckFileBytes(bytes);
  if (bytes <= files_->capacity()) return *files_;
  RefuseBytes("the file has", static_cast<double>(bytes), files_->capacity(), "--file-mib");
}

// An image that filled the pool would stop all others while it is decoded, filtered and sent.
Budget& Pipeline::PixelBudget(std::size_t bytes) const {
  if (bytes <= stream_quota_bytes()) return *pool_;
  if (bytes <= large_->capacity()) return *large_;
  RefuseBytes("filtering this image takes", static_cast<double>(bytes), large_->capacity(),
              "--large-mib");
}

Lease Pipeline::CountExtra(std::size_t bytes, std::string_view what) const {
  if (std::optional<Lease> lease = extras_->TryLend(bytes)) return std::move(*lease);
  if (bytes > extras_->capacity()) {
    RefuseBytes(std::format("{} would take", what), static_cast<double>(bytes), extras_->capacity(),
                "--pool-mib");
  }
  throw Error(Reason::kOutOfMemory,
              std::format("there is no room for {} just now (--pool-mib)", what));
}

// It is in the result too. Where the pixels outweigh it, their budget bounds it.
void Pipeline::CountMetadata(Job& job) const {
  std::size_t bytes = 2 * job.decoded.metadata.bytes();
  for (const StackPage& page : job.stack) bytes += 2 * page.metadata.bytes();
  if (bytes <= std::max(job.pixel_bytes(), kUncountedMetadataBytes)) return;
  try {
    job.metadata = CountExtra(bytes, "the file's metadata");
  } catch (const Error& error) {
    job.report.status = error.status();
    job.decoded = {};
    job.stack.clear();
  }
}

const Tally& Pipeline::TallyAt(Station station) const {
  if (station < Station::kFilter) return decoding_;
  if (station == Station::kFilter) return filtering_;
  return station == Station::kDeliver ? sending_ : encoding_;
}

void Pipeline::Submit(JobPtr job) {
  Engine* engine = job->engine;
  if (job->next == Station::kFilter) CountMetadata(*job);
  const Station station = job->report.status.ok() ? job->next : Station::kDeliver;
  job->at = TallyAt(station).Add();
  switch (station) {
    case Station::kDecode:
    case Station::kEncode:
      return codecs_.Add(std::move(job));
    case Station::kVet:
    case Station::kDeviceDecode:
    case Station::kDeviceEncode:
      return engine->codecs()->Add(std::move(job));
    case Station::kFilter:
      return engine->Add(std::move(job));
    case Station::kDeliver:
      return Deliver(std::move(job));
  }
}

}  // namespace sluice::server
