// JAX and cuDNN look cuBLAS's functions up through its handle, which passes a preloaded library by. So the drop-in also
// stands in for dlsym, and answers those look-ups with its own functions.
#include <dlfcn.h>

#include <algorithm>

#include "tools/cublas/switches.hpp"
#include "tools/cublas/vendor.hpp"

#ifdef __x86_64__

namespace gemmdock::cublas {
namespace {

void* substitute(void* handle, std::string_view name) {
  const auto* const found = std::find(kEntryNames.begin(), kEntryNames.end(), name);
  if (found == kEntryNames.end() || is_switched_on("GEMMDOCK_DISABLE") || is_switched_on("GEMMDOCK_DISABLE_DLSYM"))
    return nullptr;
  const auto entry = static_cast<size_t>(found - kEntryNames.begin());
  if (real_dlsym()(handle, name.data()) == nullptr || !adopt_looked_up(handle, entry)) return nullptr;
  return real_dlsym()(library_at(reinterpret_cast<void*>(&substitute)), name.data());
}

// Another preloaded library may stand in for dlsym too, as GPU-sharing layers do.
[[gnu::no_sanitize("address", "thread")]] Dlsym next_dlsym() {
  static void* known = nullptr;
  void* next = __atomic_load_n(&known, __ATOMIC_RELAXED);
  if (next == nullptr) __atomic_store_n(&known, next = real_dlsym()(RTLD_NEXT, "dlsym"), __ATOMIC_RELAXED);
  return reinterpret_cast<Dlsym>(next);
}

}  // namespace

struct Lookup {
  void* answer;  // Null to let the next dlsym answer.
  Dlsym next;
};

// A sanitizer looks symbols up before its own state is ready, so the common path avoids every function that it wraps.
extern "C" [[gnu::no_sanitize("address", "thread"), gnu::used]] Lookup gemmdock_look_up(void* handle,
                                                                                        const char* name) {
  constexpr const char* kPrefix = "cublas";
  bool is_cublas = handle != RTLD_DEFAULT && handle != RTLD_NEXT && name != nullptr;
  for (size_t i = 0; is_cublas && kPrefix[i] != '\0'; ++i) is_cublas = name[i] == kPrefix[i];
  return {is_cublas ? substitute(handle, name) : nullptr, next_dlsym()};
}

}  // namespace gemmdock::cublas

// RTLD_NEXT and RTLD_DEFAULT start from dlsym's caller, which it learns from the return address. Only a jump keeps
// that, and no compiler here promises one.
__asm__(R"(
  .pushsection .text
  .globl dlsym
  .type dlsym, @function
dlsym:
  .cfi_startproc
  endbr64
  sub $24, %rsp
  .cfi_adjust_cfa_offset 24
  mov %rdi, (%rsp)
  mov %rsi, 8(%rsp)
  call gemmdock_look_up
  mov (%rsp), %rdi
  mov 8(%rsp), %rsi
  add $24, %rsp
  .cfi_adjust_cfa_offset -24
  test %rax, %rax
  jz 1f
  ret
1:
  jmp *%rdx
  .cfi_endproc
  .size dlsym, . - dlsym
  .popsection
)");

#endif
