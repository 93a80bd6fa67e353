#include "server/pipeline/planning.h"

#include <format>
#include <set>
#include <utility>

#include "codecs/planning/image_kind.h"
#include "codecs/planning/profiles.h"
#include "codecs/support/file_view.h"
#include "common/base/samples.h"

namespace sluice::server {
namespace {

// Each page that differs from the others may take a plan of its own.
constexpr std::size_t kMaxPlansInTask = 16;

codecs::EncodeOptions EncodingFor(const FormatInfo& input, const Encoding& asked) {
  codecs::EncodeOptions options{.format = asked.format.value_or(input.default_output),
                                .quality = asked.quality,
                                .strip = asked.strip,
                                .progressive = asked.progressive,
                                .tiff_compression = asked.tiff_compression};
  if (asked.subsampling) options.subsampling = *asked.subsampling;
  if (asked.png_level) options.png_level = *asked.png_level;
  return options;
}

std::vector<Plane> PlanPlanes(const Limits& limits, const Request& request,
                              std::span<const codecs::Volume> units) {
  const Format format = request.encoding.format;
  if (!request.chain->options().volume)
    CheckFormatHoldsPages(format, units.size(), units.front().info.frame);
  std::vector<Plane> planes;
  std::set<const Plan*> plans;
  std::size_t bytes = 0;
  double work = 0;
  for (const auto& [page, pages] : units) {
    codecs::CheckMayHaveDepth(*request.chain, page.shape);
    limits.CheckShape(page.shape);
    limits.CheckStackBytes(bytes += page.shape.bytes());
    auto plan = codecs::PlanForPage(page, request.format(), format, *request.chain);
    limits.CheckWork(*plan, page.shape, work);
    const Shape output = plan->OutputShape(page.shape);
    CheckFormatHolds(format, output, plan->ChannelsOf(plan->result()).layout);
    if (plans.insert(plan.get()); plans.size() > kMaxPlansInTask) {
      throw Error(Reason::kTooLarge,
                  std::format("a stack may have {} kinds of page, by samples and no-data value",
                              kMaxPlansInTask));
    }
    planes.push_back({std::move(plan), {.shape = page.shape}, {.shape = output}});
  }
  return planes;
}

}  // namespace

void PlanTask(const Limits& limits, const CheckedRecipe& recipe, std::vector<codecs::Volume> units,
              ImageTask& task) {
  const codecs::PageInfo first = units.front().info;
  Report& report = task.result.report;
  task.request.chain = recipe.chain;
  task.request.encoding = EncodingFor(task.request.format(), recipe.encoding);
  task.request.encoding.steps = recipe.chain->steps();
  task.request.encoding.keep_type = recipe.chain->options().keep_type;
  report.format = task.request.encoding.format;
  // A client that knows fewer formats gives the result its input's name.
  if (const FormatInfo& input = task.request.format();
      !recipe.encoding.format && input.output == nullptr) {
    report.warnings.push_back(std::format("{} is not written, so the result is {}", input.title,
                                          InfoOf(report.format).title));
  }
  task.planes = PlanPlanes(limits, task.request, units);
  report.pages = 0;
  for (const Plane& plane : task.planes) report.pages += plane.output.shape.depth;
  if (recipe.chain->options().volume) {
    CheckFormatHoldsVolumes(report.format, units.size(), report.pages);
    if (report.format != Format::kRaw) limits.CheckPages(report.pages);
    for (const codecs::Volume& unit : units)
      codecs::WarnOfVoxels(*recipe.chain, unit.info, report.warnings);
    task.request.volumes = std::move(units);
  }
  const std::optional<float> asked = codecs::OtherNodata(first, recipe.chain->options());
  const std::optional<float> own = first.nodata;
  if (asked && first.renumbered) {
    report.warnings.emplace_back(
        "the given no-data value was compared with colours: the stored numbers became those");
  } else if (asked && own && *asked != *own && !IsNaN(*own)) {
    report.warnings.push_back(
        std::format("its own no-data value, {}, was taken as data, as another was given", *own));
  }
  if (const OutputInfo& output = OutputOf(report.format);
      first.alpha_is_mask && output.extra_channels && !output.masks) {
    report.warnings.emplace_back("the mask became the last channel: it is 0 where data is missing");
  }
}

void PlanBlock(const Limits& limits, const CheckedRecipe& recipe, const Block& block,
               const Shape& raw, ImageTask& task) {
  const Chain& chain = *recipe.chain;
  codecs::CheckMayHaveDepth(chain, block.whole);
  if (raw != block.input.ShapeIn(block.whole) || (block.kind.alpha && chain.options().volume))
    throw Error(Reason::kBadRequest, "the raw pixels are not those that the block describes");
  limits.CheckShape(raw);
  std::shared_ptr<const Plan> whole = chain.PlanFor(block.kind);
  codecs::Metadata metadata{.icc = codecs::AsBytes(block.profile)};
  codecs::ApplyProfile(chain, whole, metadata, task.result.report.warnings);
  auto plan = std::make_shared<const Plan>(PlanOfBlock(*whole, block));
  double work = 0;
  limits.CheckWork(*plan, raw, work);
  const Shape output = plan->OutputShape(raw);
  task.request.chain = recipe.chain;
  task.request.encoding.format = Format::kRaw;
  task.request.block = true;
  task.result.report.pages = output.depth;
  task.planes = {{std::move(plan), {.shape = raw}, {.shape = output}}};
}

}  // namespace sluice::server
