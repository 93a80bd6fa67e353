#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>

#include "native/cuda/gpu.h"
#include "native/python/view.h"
#include "sluice/pipeline.h"

namespace sluice::python {
namespace {

// Lets Ctrl-C end long work on the host. Python's handlers run on the calling thread, now and then.
class SignalWatch {
 public:
  // On any thread, without the GIL.
  bool Interrupted() {
    if (raised_ || std::this_thread::get_id() != caller_ || SteadyClock::now() < next_)
      return raised_;
    const nb::gil_scoped_acquire gil;
    raised_ = PyErr_CheckSignals() != 0;
    next_ = SteadyClock::now() + kPeriod;
    return raised_;
  }
  void Rethrow() const {
    if (raised_) throw nb::python_error();
  }

 private:
  using SteadyClock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kPeriod{200};

  std::thread::id caller_ = std::this_thread::get_id();
  SteadyClock::time_point next_ = SteadyClock::now() + kPeriod;
  std::atomic<bool> raised_ = false;
};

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
  if (const std::optional<int> device = from.device()) {
    const nb::gil_scoped_release released;
    const native::DeviceScope scope(*device);
    return pipeline.Run(input, output, {.stream = StreamOf(stream)});
  }
  SignalWatch signals;
  std::vector<std::string> warnings;
  {
    const nb::gil_scoped_release released;
    warnings = pipeline.Run(input, output, {.cancelled = [&] { return signals.Interrupted(); }});
  }
  signals.Rethrow();
  return warnings;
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
