#include "native/loader/loader.h"

#include <utility>

#include "native/python/memory.h"
#include "native/python/view.h"

namespace sluice::python {
namespace {

// The inputs of one batch. For one thread at a time.
struct Files {
  // Each is a path as a str, or a file's bytes.
  explicit Files(const nb::tuple& given) : sources(given), files(given.size()) {
    for (std::size_t i = 0; i < files.size(); ++i) {
      const nb::object source = given[i];
      if (nb::isinstance<nb::bytes>(source)) {
        const auto bytes = nb::borrow<nb::bytes>(source);
        files[i].bytes = {static_cast<const std::byte*>(bytes.data()), bytes.size()};
      } else {
        const auto path = nb::steal<nb::bytes>(PyUnicode_EncodeFSDefault(source.ptr()));
        if (!path.is_valid()) throw nb::python_error();
        files[i].path.emplace(path.c_str(), path.size());
      }
    }
  }

  nb::tuple sources;  // It keeps the bytes alive.
  std::vector<native::File> files;
};

std::vector<std::optional<std::pair<int, int>>> SizesOf(Files& given) {
  const nb::gil_scoped_release released;
  const std::vector<Shape> shapes = native::DisplayedShapes(given.files);
  std::vector<std::optional<std::pair<int, int>>> sizes(shapes.size());
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    if (given.files[i].status.ok()) sizes[i] = {shapes[i].width, shapes[i].height};
  }
  return sizes;
}

struct BoundLoader {
  BoundLoader(std::vector<Step> steps, Options options, std::optional<int> on, std::string axes,
              double max_megapixels)
      : loader(std::move(steps), std::move(options), {on, axes == "NCHW", max_megapixels}),
        device(on),
        layout(std::move(axes)) {}

  // The images, and the errors and warnings by place among the files.
  [[nodiscard]] nb::tuple Load(Files& given,
                               const std::vector<std::vector<Step>>& own_steps) const {
    native::LoadedBatch batch;
    std::vector<Status> statuses;
    {
      const nb::gil_scoped_release released;
      batch = loader.Load(given.files, own_steps);
      for (native::File& file : std::exchange(given.files, {}))
        statuses.push_back(std::move(file.status));
    }
    const nb::dict errors;
    nb::list warnings;
    for (std::size_t i = 0; i < statuses.size(); ++i) {
      if (!statuses[i].ok()) errors[nb::int_(i)] = ErrorOf(statuses[i]);
      for (const std::string& text : batch.warnings[i])
        warnings.append(nb::make_tuple(i, nb::bytes(text.data(), text.size())));
    }
    const ArrayView& images = batch.images;
    return nb::make_tuple(
        Memory{std::move(batch.memory), LengthsOf(images.count, images.shape, layout),
               images.shape.type, device},
        errors, warnings);
  }

  native::Loader loader;
  std::optional<int> device;
  std::string layout;
};

}  // namespace

void BindLoader(nb::module_& module) {
  nb::class_<Files>(module, "Files").def(nb::init<const nb::tuple&>()).def("sizes", SizesOf);
  nb::class_<BoundLoader>(module, "Loader")
      .def(nb::init<std::vector<Step>, Options, std::optional<int>, std::string, double>(),
           nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
           nb::call_guard<nb::gil_scoped_release>())
      .def("load", &BoundLoader::Load);
}

}  // namespace sluice::python
