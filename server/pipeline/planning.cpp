#include "server/pipeline/planning.h"

#include <algorithm>
#include <format>
#include <utility>

namespace sluice::server {
namespace {

void CheckEncoding(const Encoding& encoding, const Options& options) {
  if (encoding.quality && (*encoding.quality < 1 || *encoding.quality > 100)) {
    throw Error(Reason::kBadOption,
                std::format("the quality must be from 1 to 100, not {}", *encoding.quality));
  }
  if (encoding.format && options.output_type) {
    codecs::CheckFormatHolds(*encoding.format, *options.output_type);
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

std::size_t Room(const Pixels& side) { return Budget::WholeGrains(side.shape.bytes()); }

std::size_t ScratchBytes(const Job& job) {
  return job.engine->backend().ScratchBytes(*job.plan, job.input.shape);
}

}  // namespace

CheckedRecipe CheckRecipe(const Pipeline& pipeline, Recipe recipe) {
  CheckEncoding(recipe.encoding, recipe.options);
  auto chain = std::make_shared<const Chain>(std::move(recipe.steps), std::move(recipe.options));
  pipeline.limits().CheckKernels(*chain->WidestPlan());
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

void PlanJob(const Pipeline& pipeline, const CheckedRecipe& recipe, const Shape& shape, Job& job) {
  pipeline.limits().CheckShape(shape);
  const Options& options = recipe.chain->options();
  const auto& file = job.file_info;
  const Format format = recipe.encoding.format.value_or(file ? file->format : Format::kRaw);
  const bool has_alpha = file ? file->has_alpha : shape.channels == 2 || shape.channels == 4;
  const AlphaMode alpha = options.alpha.value_or(file ? AlphaMode::kAuto : AlphaMode::kPlain);
  const bool file_to_file = file && format != Format::kRaw;

  job.plan = recipe.chain->PlanFor(
      {.type = shape.type,
       .channels = shape.channels,
       .alpha = has_alpha && alpha == AlphaMode::kAuto,
       .output_type = codecs::StoredType(format, shape, options.output_type)});
  pipeline.limits().CheckWork(*job.plan, shape);
  job.encoding = {format, recipe.encoding.quality,
                  file_to_file ? codecs::ChannelOrder::kBgr : codecs::ChannelOrder::kRgb};
  job.report.format = format;
  job.input.shape = shape;
  job.output.shape = job.plan->OutputShape(shape);
  job.engine = &pipeline.LeastLoaded(*recipe.engine);
  job.engine_load = job.engine->load().TryLend(job.pixel_bytes()).value_or(nullptr);
  ChoosePlaces(job);
}

std::size_t WorkingBytes(const Job& job) {
  return Room(job.input) + Room(job.output) + ScratchBytes(job);
}

std::size_t BytesIn(Place place, const Job& job) {
  std::size_t bytes = place == Place::kHost ? ScratchBytes(job) : 0;
  for (const Pixels* side : {&job.input, &job.output}) {
    if (side->place == place) bytes += Room(*side);
  }
  return bytes;
}

std::size_t CodecBytes(const Job& job) {
  const Format input = job.file_info ? job.file_info->format : Format::kRaw;
  return std::max(codecs::CodingBytes(input, job.input.shape),
                  codecs::CodingBytes(job.encoding.format, job.output.shape));
}

void AssignMemory(Place place, Job& job, Lease memory) {
  std::byte* next = memory.get();
  for (Pixels* side : {&job.input, &job.output}) {
    if (side->place == place) side->data = std::exchange(next, next + Room(*side));
  }
  if (place == Place::kHost) job.scratch = next;
  (place == Place::kHost ? job.host_memory : job.device_memory) = std::move(memory);
}

}  // namespace sluice::server
