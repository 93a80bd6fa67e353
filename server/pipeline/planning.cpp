#include "server/pipeline/planning.h"

#include <algorithm>
#include <format>
#include <set>
#include <utility>

#include "common/base/fields.h"

namespace sluice::server {
namespace {

void CheckEncoding(const Encoding& encoding, const Options& options) {
  if (encoding.quality && (*encoding.quality < 1 || *encoding.quality > 100)) {
    throw Error(Reason::kBadOption,
                std::format("the quality must be from 1 to 100, not {}", *encoding.quality),
                fields::kQuality);
  }
  if (encoding.png_level && (*encoding.png_level < 0 || *encoding.png_level > 9)) {
    throw Error(Reason::kBadOption,
                std::format("the PNG level must be from 0 to 9, not {}", *encoding.png_level),
                fields::kPngLevel);
  }
  if (encoding.format && options.output_type) {
    CheckFormatHoldsType(*encoding.format, *options.output_type);
  }
}

void ChoosePlaces(Job& job) {
  const DeviceCodecs* device = job.engine->codecs();
  if (device != nullptr && device->Decodes(job)) {
    job.input.place = Place::kDevice;
    job.next = Station::kVet;
  } else if (job.file_info) {
    job.next = Station::kDecode;
  } else if (job.shared.input != nullptr) {
    job.input.place = Place::kRegion;
    job.input.data = job.shared.input;
  }
  if (device != nullptr && device->Encodes(job)) {
    job.output.place = Place::kDevice;
  } else if (job.encoding.format == Format::kRaw &&
             job.output.shape.bytes() <= job.shared.room.size()) {
    job.output.place = Place::kRegion;
    job.output.data = job.shared.room.data();
  }
}

const FormatInfo& InputFormat(const Job& job) {
  return job.file_info ? *job.file_info->format : InfoOf(Format::kRaw);
}

codecs::EncodeOptions EncodingFor(const Job& job, const Encoding& asked) {
  const Format format = asked.format.value_or(InputFormat(job).default_output);
  codecs::EncodeOptions options{.format = format,
                                .quality = asked.quality,
                                .strip = asked.strip,
                                .progressive = asked.progressive,
                                .tiff_compression = asked.tiff_compression};
  if (asked.subsampling) options.subsampling = *asked.subsampling;
  if (asked.png_level) options.png_level = *asked.png_level;
  return options;
}

ImageKind KindOf(const codecs::PageInfo& page, const Job& job, const Options& options) {
  const bool array = InputFormat(job).plain_alpha;
  const AlphaMode alpha = options.alpha.value_or(array ? AlphaMode::kPlain : AlphaMode::kAuto);
  const Format format = job.encoding.format;
  const SampleType output_type = StoredType(format, page.shape.type, options.output_type);
  CheckFormatHoldsType(format, output_type);
  return {.type = page.shape.type,
          .channels = page.shape.channels,
          .alpha = page.layout.alpha && alpha == AlphaMode::kAuto,
          .output_type = output_type,
          .orientation = page.orientation,
          .nodata = options.nodata ? options.nodata : page.nodata,
          .names_nodata = OutputOf(format).keeps_missing};
}

StackPage PlanPage(const Limits& limits, const Chain& chain, const codecs::PageInfo& page,
                   const Job& job, double& work) {
  limits.CheckShape(page.shape);
  std::shared_ptr<const Plan> plan = chain.PlanFor(KindOf(page, job, chain.options()));
  limits.CheckWork(*plan, page.shape, work);
  const Shape output = plan->OutputShape(page.shape);
  CheckFormatHolds(job.encoding.format, output, page.layout);
  return {std::move(plan), {.shape = page.shape}, {.shape = output}};
}

void PlanStack(const Limits& limits, const Chain& chain, const codecs::FileInfo& file, Job& job,
               double work) {
  // Each page that differs from the others may take a plan of its own.
  constexpr std::size_t kMaxPlans = 16;
  std::set<const Plan*> plans{job.plan.get()};
  job.stack.push_back({job.plan, job.input.view(), job.output.view()});
  std::size_t bytes = file.pages.front().shape.bytes();
  for (const codecs::PageInfo& page : std::span(file.pages).subspan(1)) {
    const StackPage& added = job.stack.emplace_back(PlanPage(limits, chain, page, job, work));
    limits.CheckStackBytes(bytes += page.shape.bytes());
    job.further_pixel_bytes += page.shape.bytes() + added.output.shape.bytes();
    plans.insert(added.plan.get());
    if (plans.size() > kMaxPlans) {
      throw Error(Reason::kTooLarge,
                  std::format("a stack may have {} kinds of page, by samples and no-data value",
                              kMaxPlans));
    }
  }
  job.report.pages = static_cast<int>(job.stack.size());
}

std::size_t Room(const Shape& shape) { return Budget::WholeGrains(shape.bytes()); }

// What is in host memory wherever the input and the output are: further pages, and scratch.
std::size_t HostOnlyBytes(const Job& job) {
  const Backend& backend = job.engine->backend();
  std::size_t scratch =
      backend.MemoryFor({job.plan.get(), job.input.view(), job.output.view()}).scratch_bytes;
  std::size_t pages = 0;
  for (std::size_t i = 1; i < job.stack.size(); ++i) {
    const StackPage& page = job.stack[i];
    scratch = std::max(scratch,
                       backend.MemoryFor({page.plan.get(), page.input, page.output}).scratch_bytes);
    pages += Room(page.input.shape) + Room(page.output.shape);
  }
  return pages + scratch;
}

}  // namespace

CheckedRecipe CheckRecipe(const Pipeline& pipeline, Recipe recipe) {
  CheckEncoding(recipe.encoding, recipe.options);
  auto chain = std::make_shared<const Chain>(std::move(recipe.steps), std::move(recipe.options));
  pipeline.limits().CheckKernels(chain->WidestPlan()->passes);
  Engine& engine = pipeline.EngineFor(*chain);
  return {std::move(chain), recipe.encoding, &engine};
}

CheckedRecipe Override(const Pipeline& pipeline, const CheckedRecipe& base, RecipeOverride parts) {
  const Encoding encoding = parts.encoding.value_or(base.encoding);
  if (!parts.steps && !parts.options) {
    CheckEncoding(encoding, base.chain->options());
    return {base.chain, encoding, base.engine};
  }
  return CheckRecipe(pipeline, {std::move(parts.steps).value_or(base.chain->steps()),
                                parts.options.value_or(base.chain->options()), encoding});
}

void PlanJob(const Pipeline& pipeline, const CheckedRecipe& recipe, const codecs::PageInfo& image,
             Job& job) {
  job.encoding = EncodingFor(job, recipe.encoding);
  job.report.format = job.encoding.format;
  const auto& file = job.file_info;
  if (file) CheckFormatHoldsPages(job.encoding.format, file->pages.size());
  double work = 0;
  const StackPage first = PlanPage(pipeline.limits(), *recipe.chain, image, job, work);
  job.plan = first.plan;
  const std::optional<float> asked = recipe.chain->options().nodata;
  if (asked && image.nodata && *asked != *image.nodata && !IsNaN(*image.nodata)) {
    job.report.warnings.push_back(std::format(
        "its own no-data value, {}, was taken as data because of --nodata", *image.nodata));
  }
  job.input.shape = first.input.shape;
  job.output.shape = first.output.shape;
  if (file && file->pages.size() > 1) PlanStack(pipeline.limits(), *recipe.chain, *file, job, work);
  job.engine = &pipeline.LeastLoaded(*recipe.engine);
  job.engine_load = job.engine->load().TryLend(job.pixel_bytes()).value_or(nullptr);
  ChoosePlaces(job);
}

std::size_t WorkingBytes(const Job& job) {
  return Room(job.input.shape) + Room(job.output.shape) + HostOnlyBytes(job);
}

std::size_t BytesIn(Place place, const Job& job) {
  std::size_t bytes = place == Place::kHost ? HostOnlyBytes(job) : 0;
  for (const Pixels* side : {&job.input, &job.output}) {
    if (side->place == place) bytes += Room(side->shape);
  }
  return bytes;
}

std::size_t CodecBytes(const Job& job) {
  const FormatInfo& output = InfoOf(job.encoding.format);
  std::size_t stack = 0;
  for (const StackPage& page : job.stack) stack += codecs::CodingBytes(output, page.output.shape);
  return std::max({codecs::CodingBytes(InputFormat(job), job.input.shape),
                   codecs::CodingBytes(output, job.output.shape), stack});
}

void AssignMemory(Place place, Job& job, Lease memory) {
  std::byte* next = memory.get();
  for (Pixels* side : {&job.input, &job.output}) {
    if (side->place == place) side->data = std::exchange(next, next + Room(side->shape));
  }
  if (!job.stack.empty()) next = memory.get();  // Its first page is `input` and `output` again.
  for (StackPage& page : job.stack) {
    for (ImageView* side : {&page.input, &page.output})
      side->data = std::exchange(next, next + Room(side->shape));
  }
  if (place == Place::kHost) job.scratch = next;
  (place == Place::kHost ? job.host_memory : job.device_memory) = std::move(memory);
}

}  // namespace sluice::server
