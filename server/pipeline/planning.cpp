#include "server/pipeline/planning.h"

#include <format>
#include <set>
#include <utility>

#include "codecs/planning/image_kind.h"
#include "codecs/planning/profiles.h"
#include "codecs/planning/results.h"
#include "codecs/support/file_view.h"

namespace sluice::server {
namespace {

// Each page that differs from the others may take a plan of its own.
constexpr std::size_t kMaxPlansInTask = 16;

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
  task.request.encoding =
      codecs::EncodeOptionsFor(task.request.format(), recipe.encoding, *recipe.chain);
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
  codecs::WarnOfResult(first, recipe.chain->options(), report.format, report.warnings);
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
