#include "native/python/memory.h"

#include <cstdint>
#include <functional>
#include <numeric>

#include "kernels/cuda/cuda_backend.h"
#include "native/cuda/buffer.h"
#include "native/cuda/fence.h"
#include "native/python/view.h"

namespace sluice::python {
namespace {

Memory AllocateOnDevice(std::vector<std::size_t> shape, std::string_view dtype, int device,
                        std::uintptr_t stream) {
  const SampleType type = SampleTypeNamed(dtype);
  const std::size_t bytes =
      std::accumulate(shape.begin(), shape.end(), SampleBytes(type), std::multiplies());
  const native::DeviceScope scope(device);
  return {native::AllocateBuffer(bytes, StreamOf(stream)), std::move(shape), type, device};
}

template <class... Framework>
nb::ndarray<Framework...> Export(const Memory& memory) {
  return {memory.data.get(),
          memory.shape.size(),
          memory.shape.data(),
          nb::find(memory),
          nullptr,
          DlpackTypeOf(memory.type),
          memory.device ? int{nb::device::cuda::value} : int{nb::device::cpu::value},
          memory.device.value_or(0)};
}

}  // namespace

void BindDeviceMemory(nb::module_& module) {
  module.def("current_device", [] {
    CountCudaDevices();  // Its error says more where there is no driver.
    return cuda::CurrentDevice();
  });
  module.def("release_memory", native::ReleaseDroppedBuffers,
             nb::call_guard<nb::gil_scoped_release>());
  nb::class_<Memory>(module, "Memory")
      .def(nb::new_(&AllocateOnDevice))
      .def_prop_ro("shape", [](const Memory& memory) { return TupleOf(memory.shape); })
      .def_prop_ro("dtype",
                   [](const Memory& memory) { return DtypeName(DlpackTypeOf(memory.type)); })
      .def_ro("device", &Memory::device)
      .def("capsule", Export<>)
      .def("numpy", Export<nb::numpy>);
  using native::Fence;
  nb::class_<Fence>(module, "Fence")
      .def_static(
          "after",
          [](int device, std::uintptr_t stream) { return Fence::After(device, StreamOf(stream)); })
      .def("done", &Fence::Done)
      .def("wait", &Fence::Wait, nb::call_guard<nb::gil_scoped_release>())
      .def("make_wait",
           [](const Fence& fence, std::uintptr_t stream) { fence.MakeWait(StreamOf(stream)); });
}

}  // namespace sluice::python
