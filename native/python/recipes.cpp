#include <nanobind/ndarray.h>

#include <memory>

#include "common/filters/kernel_file.h"
#include "native/python/bindings.h"
#include "sluice/recipe.h"

namespace sluice::python {
namespace {

using TapsArray = nb::ndarray<const float, nb::ndim<3>, nb::c_contig, nb::device::cpu>;

std::string TextOf(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

Step MakeStep(std::string text, const std::optional<TapsArray>& taps, const nb::dict& references) {
  Step step{.text = std::move(text)};
  if (taps) {
    step.taps = {static_cast<int>(taps->shape(2)),
                 static_cast<int>(taps->shape(1)),
                 {taps->data(), taps->data() + taps->size()},
                 static_cast<int>(taps->shape(0))};
  }
  for (const auto [key, file] : references) {
    step.references.push_back({nb::cast<std::string>(key),
                               std::make_shared<std::string>(TextOf(nb::cast<nb::bytes>(file)))});
  }
  return step;
}

// From the proto's Options, whose enums have the same numbers, and zero for unset.
Options MakeOptions(const nb::object& message) {
  const auto has = [&](const char* field) {
    return nb::cast<bool>(message.attr("HasField")(field));
  };
  const auto set_enum = [&]<class Enum>(std::optional<Enum>& member, const char* field) {
    if (const int number = nb::cast<int>(message.attr(field)); number != 0)
      member = static_cast<Enum>(number);
  };
  Options options{.border_value = nb::cast<float>(message.attr("border_value")),
                  .linear = nb::cast<bool>(message.attr("linear")),
                  .volume = nb::cast<bool>(message.attr("volume"))};
  if (auto name = nb::cast<std::string>(message.attr("implementation")); !name.empty())
    options.implementation = std::move(name);
  std::optional<Border> border;
  set_enum(border, "border");
  options.border = border.value_or(options.border);
  set_enum(options.alpha, "alpha");
  set_enum(options.output_type, "output_type");
  set_enum(options.palette, "palette");
  options.keep_type = nb::cast<bool>(message.attr("keep_type"));
  if (has("nodata")) options.nodata = nb::cast<float>(message.attr("nodata"));
  if (has("exact_nodata")) options.exact_nodata = nb::cast<double>(message.attr("exact_nodata"));
  if (has("profile"))
    options.profile = {TextOf(nb::cast<nb::bytes>(message.attr("profile").attr("icc")))};
  return options;
}

// The taps of a step's `file=`, their shape, and any warnings. There are none without that key.
nb::tuple ReadKernelFile(const std::string& text, bool volume) {
  const auto refuse = [](std::string_view /*file*/) -> FloatImage {
    throw Error(Reason::kBadStep, "only the sluice command reads an image; use text or .npy");
  };
  const LoadedStep loaded = LoadStep(text, {}, refuse, volume);
  const Taps taps = loaded.step.taps.value_or(Taps{});
  return nb::make_tuple(taps.values, nb::make_tuple(taps.depth, taps.height, taps.width),
                        loaded.warnings);
}

}  // namespace

void BindRecipes(nb::module_& module) {
  nb::class_<Step>(module, "Step")
      .def(nb::new_(&MakeStep), nb::arg("text"), nb::arg("taps").none(), nb::arg("references"));
  nb::class_<Options>(module, "Options").def(nb::new_(&MakeOptions));
  module.def("read_kernel_file", ReadKernelFile);
}

}  // namespace sluice::python
