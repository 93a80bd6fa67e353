#include <cstdint>

#include "native/python/running.h"
#include "native/python/view.h"
#include "sluice/pipeline.h"

namespace sluice::python {
namespace {

// The result's shape, dtype and layout. It gains an axis for channels if it needs one, and a
// projection loses that for depth.
nb::tuple DescribeResult(const Pipeline& pipeline, const View& view, std::string layout) {
  const ArrayView input = view.As(layout);
  const Shape shape = pipeline.OutputShape(input.shape);
  if (shape.channels > 1 && layout.find('C') == std::string::npos) layout += 'C';
  if (shape.depth == 1 && layout.find('D') != std::string::npos && pipeline.projects())
    std::erase(layout, 'D');
  return nb::make_tuple(TupleOf(LengthsOf(input.count, shape, layout)),
                        DtypeName(DlpackTypeOf(shape.type)), layout);
}

std::vector<std::string> RunPipeline(const Pipeline& pipeline, const View& from,
                                     std::string_view layout, const View& to,
                                     std::string_view output_layout, std::uintptr_t stream) {
  const ArrayView input = from.As(layout);
  const ArrayView output = to.As(output_layout);
  return RunWithoutGil(from.device(), stream, [&](const RunOptions& options) {
    return pipeline.Run(input, output, options);
  });
}

std::optional<std::vector<int>> HaloOf(const Pipeline& pipeline) {
  const std::optional<Halo> halo = pipeline.halo();
  return halo ? std::optional(std::vector{halo->rows, halo->columns, halo->slices}) : std::nullopt;
}

}  // namespace

void BindFiltering(nb::module_& module) {
  nb::class_<View>(module, "View")
      .def(nb::init<nb::ndarray<nb::ro>>(), nb::arg("array").noconvert())
      .def_prop_ro("shape", &View::shape)
      .def_prop_ro("dtype", &View::dtype)
      .def_prop_ro("nbytes", &View::bytes)
      .def_prop_ro("device", &View::device);
  nb::class_<Pipeline>(module, "Pipeline")
      .def(nb::init<std::vector<Step>, Options>(), nb::call_guard<nb::gil_scoped_release>())
      .def("describe", DescribeResult)
      .def("run", RunPipeline)
      .def("halo", HaloOf);
}

}  // namespace sluice::python
