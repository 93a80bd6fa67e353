#include "server/pipeline/planning.h"

#include <format>
#include <set>
#include <utility>

#include "codecs/planning/image_kind.h"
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
                              std::span<const codecs::PageInfo> pages) {
  const Format format = request.encoding.format;
  CheckFormatHoldsPages(format, pages.size(), pages.front().frame);
  std::vector<Plane> planes;
  std::set<const Plan*> plans;
  std::size_t bytes = 0;
  double work = 0;
  for (const codecs::PageInfo& page : pages) {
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

void PlanTask(const Limits& limits, const CheckedRecipe& recipe,
              std::span<const codecs::PageInfo> pages, ImageTask& task) {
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
  task.planes = PlanPlanes(limits, task.request, pages);
  report.pages = static_cast<int>(pages.size());
  const std::optional<float> asked = codecs::OtherNodata(pages.front(), recipe.chain->options());
  const std::optional<float> own = pages.front().nodata;
  if (asked && pages.front().renumbered) {
    report.warnings.emplace_back(
        "the given no-data value was compared with colours: the stored numbers became those");
  } else if (asked && own && *asked != *own && !IsNaN(*own)) {
    report.warnings.push_back(
        std::format("its own no-data value, {}, was taken as data, as another was given", *own));
  }
  if (const OutputInfo& output = OutputOf(report.format);
      pages.front().alpha_is_mask && output.extra_channels && !output.masks) {
    report.warnings.emplace_back("the mask became the last channel: it is 0 where data is missing");
  }
}

}  // namespace sluice::server
