// gemmdock._native: the C API for Python. The package checks types and devices before it calls here.
#include <gemmdock/gemmdock.h>
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/vector.h>

#include <vector>

#include "tools/python/strided_product.hpp"

namespace gemmdock::python {
namespace {

namespace nb = nanobind;
using Input = nb::ndarray<nb::ro>;
using Output = nb::ndarray<>;

void raise_unless_success(gemmdock_status status) {
  if (status == GEMMDOCK_SUCCESS) return;
  PyObject* type = PyExc_RuntimeError;
  if (status == GEMMDOCK_INVALID_ARGUMENT || status == GEMMDOCK_INVALID_CONFIG || status == GEMMDOCK_NOT_SUPPORTED) {
    type = PyExc_ValueError;
  } else if (status == GEMMDOCK_OUT_OF_MEMORY) {
    type = PyExc_MemoryError;
  }
  PyErr_Format(type, "%s", gemmdock_last_error());
  throw nb::python_error();
}

template <class Array>
StridedArray strided(const Array& array, bool is_conjugate = false) {
  return {static_cast<float*>(const_cast<void*>(array.data())),
          Extents(array.shape_ptr(), array.shape_ptr() + array.ndim()),
          Extents(array.stride_ptr(), array.stride_ptr() + array.ndim()),
          static_cast<int64_t>(array.itemsize() / sizeof(float)), is_conjugate};
}

void matmul(const Input& a, const Input& b, const Output& out, uintptr_t stream, const char* plugin,
            gemmdock_accuracy accuracy, bool conjugate_a, bool conjugate_b) {
  gemmdock_call prototype{};
  prototype.size = sizeof(prototype);
  prototype.stream = reinterpret_cast<void*>(stream);
  // The library learns from the pointers which GPU holds them.
  prototype.memory = out.device_type() == nb::device::cpu::value ? GEMMDOCK_MEMORY_HOST : GEMMDOCK_MEMORY_DETECT;
  prototype.plugin = *plugin == '\0' ? nullptr : plugin;
  prototype.accuracy = accuracy;
  const std::vector<gemmdock_call> calls =
      plan_calls(strided(a, conjugate_a), strided(b, conjugate_b), strided(out), prototype);

  gemmdock_status status = GEMMDOCK_SUCCESS;
  {
    const nb::gil_scoped_release unlocked;
    for (const gemmdock_call& call : calls) {
      const auto run = call.type == GEMMDOCK_FLOAT32 ? gemmdock_sgemm_ex : gemmdock_level3_ex;
      if (status == GEMMDOCK_SUCCESS) status = run(nullptr, &call);
    }
  }
  raise_unless_success(status);
}

nb::list variants() {
  size_t count = 0;
  raise_unless_success(gemmdock_variant_count(nullptr, &count));
  nb::list list;
  for (size_t index = 0; index < count; ++index) {
    gemmdock_variant_info info{};
    info.size = sizeof(info);
    raise_unless_success(gemmdock_variant_at(nullptr, index, &info));
    list.append(nb::make_tuple(info.plugin, info.version, info.backend, nb::bytes(info.path), info.name,
                               info.accuracy_classes, info.is_baseline != 0));
  }
  return list;
}

}  // namespace
}  // namespace gemmdock::python

NB_MODULE(_native, module) {
  using nanobind::arg;
  module.def("matmul", gemmdock::python::matmul, arg("a").noconvert(), arg("b").noconvert(), arg("out").noconvert(),
             arg("stream"), arg("plugin"), arg("accuracy"), arg("conjugate_a"), arg("conjugate_b"));
  module.def("product_shape", gemmdock::python::product_shape);
  module.def("variants", gemmdock::python::variants);
  module.def("version", gemmdock_version);
}
