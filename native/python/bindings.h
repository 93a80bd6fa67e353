#pragma once

#include <driver_types.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cstdint>

#include "sluice/status.h"

// The parts of the module sluice_native._core. sluice_native/_core.pyi has their signatures.
namespace sluice::python {

namespace nb = nanobind;

void BindRecipes(nb::module_& module);
void BindFiltering(nb::module_& module);
void BindBlocks(nb::module_& module);
void BindDeviceMemory(nb::module_& module);
void BindLoader(nb::module_& module);

inline cudaStream_t StreamOf(std::uintptr_t handle) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): Python has it as a number
  return reinterpret_cast<cudaStream_t>(handle);
}

// As a sluice.Error.
nb::object ErrorOf(const Status& status);

}  // namespace sluice::python
