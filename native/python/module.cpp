#include <utility>

#include "common/base/names.h"
#include "native/python/bindings.h"
#include "sluice/pipeline.h"

namespace sluice::python {

nb::object ErrorOf(const Status& status) {
  std::vector<std::pair<std::string, std::vector<std::string>>> suggestions;
  suggestions.reserve(status.suggestions.size());
  for (const Suggestion& one : status.suggestions) suggestions.emplace_back(one.field, one.values);
  // As bytes, since it may quote a file, or a step, that is not UTF-8.
  const nb::bytes message(status.message.data(), status.message.size());
  return nb::module_::import_("sluice_native._errors")
      .attr("error_of_status")(message, Name(status.reason), status.retryable(), status.field,
                               suggestions);
}

}  // namespace sluice::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro's own
NB_MODULE(_core, module) {
  namespace python = sluice::python;
  nanobind::set_leak_warnings(false);  // A daemon thread may hold an array at exit.
  nanobind::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const sluice::Error& error) {
      const nanobind::object raised = python::ErrorOf(error.status());
      PyErr_SetObject(raised.type().ptr(), raised.ptr());
    }
  });
  python::BindRecipes(module);
  python::BindFiltering(module);
  python::BindBlocks(module);
  python::BindDeviceMemory(module);
  python::BindLoader(module);
  module.def("set_threads", sluice::SetThreads,
             nanobind::call_guard<nanobind::gil_scoped_release>());
}
