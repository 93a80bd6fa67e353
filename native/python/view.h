#pragma once

#include <nanobind/ndarray.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "native/python/bindings.h"
#include "sluice/array.h"

namespace sluice::python {

nb::dlpack::dtype DlpackTypeOf(SampleType type);
// As NumPy names it.
std::string DtypeName(nb::dlpack::dtype type);
// Throws kBadRequest for a type that has none.
SampleType SampleTypeNamed(std::string_view dtype);

// The lengths of an array's axes, which `layout` names by letters of NHWC.
std::vector<std::size_t> LengthsOf(int count, const Shape& shape, std::string_view layout);
nb::tuple TupleOf(const std::vector<std::size_t>& lengths);

// Any array that DLPack describes, which it keeps alive.
class View {
 public:
  explicit View(nb::ndarray<nb::ro> array);

  [[nodiscard]] std::string dtype() const { return DtypeName(array_.dtype()); }
  [[nodiscard]] nb::tuple shape() const;
  [[nodiscard]] std::size_t bytes() const { return array_.nbytes(); }
  // Unset: the host.
  [[nodiscard]] std::optional<int> device() const { return device_; }

  // Throws kBadRequest unless it has as many axes as `layout`, and a SampleType.
  [[nodiscard]] ArrayView As(std::string_view layout) const;

 private:
  nb::ndarray<nb::ro> array_;
  std::optional<int> device_;
};

}  // namespace sluice::python
