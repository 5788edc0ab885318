// cuBLAS's FP32 entry points. They are unversioned, so that they bind for programs built against any cuBLAS.
#include <utility>

#include "tools/dropin/cublas/serve.hpp"

namespace gemmdock::cublas {
namespace {

// Set on the way from a function that dlsym gave out to the exported one.
thread_local const Vendor* bound_vendor = nullptr;

void replace_output(Arguments& call, void* output) {
  if (call.b == call.c) call.b = output;
  call.c = output;
}

void replace_output(Matmul& call, void* output) {
  if (call.c == call.d) call.c = output;
  call.d = output;
}

// `invoke` calls a function like the exported one with a call's arguments.
template <class Function, class Call, class Invoke>
Status intercept(Entry entry, const void* caller, const Call& call, const Invoke& invoke) {
  const Route route = bound_vendor != nullptr ? Route{std::exchange(bound_vendor, nullptr)} : route_of(caller, entry);
  if (route.vendor == nullptr) return kNotInitialized;
  auto* const real = reinterpret_cast<Function*>(route.vendor->entries[entry.index]);
  if (real == nullptr) return kNotSupported;
  const auto forward = [&](void* other_output) {
    if (other_output == nullptr) return invoke(real, call);
    Call changed = call;
    replace_output(changed, other_output);
    return invoke(real, changed);
  };
  return serve(entry, route, call, Forward(forward));
}

// A field of Arguments as the program gave it.
template <class Type>
Type original(const auto& field) {
  if constexpr (requires { field.value(); }) {
    return static_cast<Type>(field.value_or(0));
  } else {
    return static_cast<Type>(field);
  }
}

}  // namespace

#define GEMMDOCK_DECLARE(type, name) type name
#define GEMMDOCK_KEEP(type, name) call.name = name
#define GEMMDOCK_PASS(type, name) original<type>(kept.name)
#define GEMMDOCK_EXPORT(name, form, Size, its_routine, its_type)                                                       \
  [[gnu::noinline]] Status name(form(GEMMDOCK_DECLARE, Size)) {                                                        \
    Arguments call{its_routine, its_type};                                                                             \
    form(GEMMDOCK_KEEP, Size);                                                                                         \
    return intercept<decltype(name)>(#name, __builtin_return_address(0), call, [](auto* real, const Arguments& kept) { \
      return real(form(GEMMDOCK_PASS, Size));                                                                          \
    });                                                                                                                \
  }
#define GEMMDOCK_EXPORT_BOTH(name, form, routine, type)                      \
  GEMMDOCK_EXPORT(name, GEMMDOCK_FORM_##form, int, GEMMDOCK_##routine, type) \
  GEMMDOCK_EXPORT(name##_64, GEMMDOCK_FORM_##form, int64_t, GEMMDOCK_##routine, type)

#pragma GCC visibility push(default)
extern "C" {

GEMMDOCK_CUBLAS_ENTRIES(GEMMDOCK_EXPORT_BOTH)

Status cublasLtMatmul(void* handle, void* description, const void* alpha, const void* a, void* a_layout, const void* b,
                      void* b_layout, const void* beta, const void* c, void* c_layout, void* d, void* d_layout,
                      const void* algorithm, void* workspace, size_t workspace_bytes, void* stream) {
  const Matmul matmul{handle, description, alpha, a, a_layout, b, b_layout, beta, c, c_layout, d, d_layout, stream};
  return intercept<LtMatmul>("cublasLtMatmul", __builtin_return_address(0), matmul,
                             [&](LtMatmul* real, const Matmul& kept) {
                               return real(handle, description, alpha, a, a_layout, b, b_layout, beta, kept.c, c_layout,
                                           kept.d, d_layout, algorithm, workspace, workspace_bytes, stream);
                             });
}

}  // extern "C"
#pragma GCC visibility pop

namespace {

template <size_t VendorIndex, auto Exported, class... Given>
Status call_bound(Given... arguments) {
  bound_vendor = vendor_at(VendorIndex);
  return Exported(arguments...);
}

constexpr size_t kMostBoundVendors = 6;  // cuBLAS and cuBLASLt, in three versions.

template <auto Exported, size_t... Indices>
void* bind(size_t vendor_index, std::index_sequence<Indices...> /*all*/) {
  const std::array<decltype(Exported), sizeof...(Indices)> functions{call_bound<Indices, Exported>...};
  return reinterpret_cast<void*>(functions[vendor_index]);
}

template <auto... Exported>
void* bind_entry(size_t vendor_index, size_t entry) {
  static_assert(sizeof...(Exported) == kEntryNames.size());
  return std::array{bind<Exported>(vendor_index, std::make_index_sequence<kMostBoundVendors>())...}[entry];
}

}  // namespace

void* entry_bound_to(size_t vendor_index, size_t entry) noexcept {
  if (vendor_index >= kMostBoundVendors) return nullptr;
#define GEMMDOCK_FUNCTIONS(name, ...) , name, name##_64
  return bind_entry<cublasLtMatmul GEMMDOCK_CUBLAS_ENTRIES(GEMMDOCK_FUNCTIONS)>(vendor_index, entry);
}

}  // namespace gemmdock::cublas
