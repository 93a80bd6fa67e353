#include "native/python/view.h"

#include <algorithm>
#include <array>
#include <format>
#include <limits>
#include <utility>

namespace sluice::python {
namespace {

using nb::dlpack::dtype_code;

constexpr std::array kCodes{
    std::pair{dtype_code::UInt, SampleType::kU8},   std::pair{dtype_code::UInt, SampleType::kU16},
    std::pair{dtype_code::Int, SampleType::kI16},   std::pair{dtype_code::Float, SampleType::kF32},
    std::pair{dtype_code::Float, SampleType::kF16}, std::pair{dtype_code::Float, SampleType::kF64},
    std::pair{dtype_code::Int, SampleType::kI32},   std::pair{dtype_code::UInt, SampleType::kU32},
    std::pair{dtype_code::Bool, SampleType::kBool}};

[[noreturn]] void RefuseDtype(std::string_view dtype) {
  throw Error(
      Reason::kBadRequest,
      std::format("the array is {}, but must hold integers, booleans, or floats of 16 to 64 bits",
                  dtype));
}

SampleType SampleTypeOf(nb::dlpack::dtype type) {
  for (const auto& [code, sample] : kCodes) {
    if (DlpackTypeOf(sample) == type) return sample;
  }
  RefuseDtype(DtypeName(type));
}

}  // namespace

nb::dlpack::dtype DlpackTypeOf(SampleType type) {
  const dtype_code code =
      std::ranges::find(kCodes, type, [](const auto& row) { return row.second; })->first;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * SampleBytes(type)), 1};
}

std::string DtypeName(nb::dlpack::dtype type) {
  constexpr std::array kNames{"int", "uint", "float", "opaque", "bfloat", "complex"};
  if (type.code == static_cast<int>(dtype_code::Bool)) return "bool";
  return (type.code < kNames.size() ? kNames.at(type.code) : "float") +
         std::to_string(type.bits * type.lanes);
}

SampleType SampleTypeNamed(std::string_view dtype) {
  for (const auto& [code, sample] : kCodes) {
    if (DtypeName(DlpackTypeOf(sample)) == dtype) return sample;
  }
  RefuseDtype(dtype);
}

std::vector<std::size_t> LengthsOf(int count, const Shape& shape, std::string_view layout) {
  const std::array all{count, shape.height, shape.width, shape.channels, shape.depth};
  std::vector<std::size_t> lengths;
  for (const char axis : layout) lengths.push_back(all.at(std::string_view("NHWCD").find(axis)));
  return lengths;
}

nb::tuple TupleOf(const std::vector<std::size_t>& lengths) { return nb::tuple(nb::cast(lengths)); }

View::View(nb::ndarray<nb::ro> array) : array_(std::move(array)) {
  const int type = array_.device_type();
  if (type == nb::device::cuda::value || type == nb::device::cuda_managed::value) {
    device_ = array_.device_id();
  } else if (type != nb::device::cpu::value && type != nb::device::cuda_host::value) {
    throw Error(
        Reason::kBadRequest,
        std::format(
            "the array is on a device of DLPack's type {}, not on the host or an NVIDIA GPU",
            type));
  }
}

nb::tuple View::shape() const {
  return TupleOf({array_.shape_ptr(), array_.shape_ptr() + array_.ndim()});
}

ArrayView View::As(std::string_view layout) const {
  if (array_.ndim() != layout.size()) {
    throw Error(Reason::kBadRequest,
                std::format("the array has {} axes, but the layout {} has {}", array_.ndim(),
                            layout, layout.size()),
                "layout");
  }
  ArrayView view{const_cast<void*>(array_.data()),
                 {1, 1, 1, SampleTypeOf(array_.dtype())},
                 1,
                 device_ ? MemorySpace::kDevice : MemorySpace::kHost,
                 {}};
  const std::array lengths{&view.count, &view.shape.height, &view.shape.width, &view.shape.channels,
                           &view.shape.depth};
  const std::array strides{&view.strides.image, &view.strides.row, &view.strides.column,
                           &view.strides.channel, &view.strides.slice};
  for (std::size_t i = 0; i < layout.size(); ++i) {
    if (array_.shape(i) > std::numeric_limits<int>::max()) {
      throw Error(Reason::kTooLarge,
                  std::format("an axis of {} is past the limit of 2^31", array_.shape(i)));
    }
    const std::size_t axis = std::string_view("NHWCD").find(layout[i]);
    *lengths.at(axis) = static_cast<int>(array_.shape(i));
    // Unsigned, as CuPy divides a negative stride so, and the product then wraps back.
    *strides.at(axis) = static_cast<std::ptrdiff_t>(static_cast<std::uint64_t>(array_.stride(i)) *
                                                    array_.itemsize());
  }
  return view;
}

}  // namespace sluice::python
