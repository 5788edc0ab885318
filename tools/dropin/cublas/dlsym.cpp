// JAX and cuDNN look cuBLAS's functions up through its handle, which passes a preloaded library by. So the drop-in also
// stands in for dlsym. It answers with functions of its own, bound to the copy of cuBLAS that the look-up would have
// found.
#include <dlfcn.h>

#include <algorithm>

#include "tools/dropin/common/switches.hpp"
#include "tools/dropin/cublas/vendor.hpp"

#ifdef __x86_64__

namespace gemmdock::cublas {

struct Lookup {
  void* answer;  // Null to let `next` answer.
  Dlsym next;
};

namespace {

// For a search that starts in the global scope, where the drop-in hides the answer.
void* behind_drop_in(void* handle, const char* name, const void* caller, const void* own) {
  if (void* global = real_dlsym()(RTLD_NEXT, name)) return global;
  void* calling_library = handle == RTLD_DEFAULT ? library_at(caller) : nullptr;
  void* local = calling_library != nullptr ? real_dlsym()(calling_library, name) : nullptr;
  return local != own ? local : nullptr;
}

// Fails as the program's search would have, with a cause in dlerror().
void* find_nothing(void* /*handle*/, const char* name) {
  void* volatile found = real_dlsym()(RTLD_NEXT, name);  // No tail call: RTLD_NEXT must start from here.
  return found;
}

// Another preloaded library may stand in for dlsym too, as GPU-sharing layers do.
[[gnu::no_sanitize("address", "thread")]] Dlsym next_dlsym() {
  static void* known = nullptr;
  void* next = __atomic_load_n(&known, __ATOMIC_RELAXED);
  if (next == nullptr) __atomic_store_n(&known, next = real_dlsym()(RTLD_NEXT, "dlsym"), __ATOMIC_RELAXED);
  return reinterpret_cast<Dlsym>(next);
}

Lookup look_up_cublas(void* handle, const char* name, const void* caller) {
  const auto* const listed = std::find(kEntryNames.begin(), kEntryNames.end(), name);
  if (listed == kEntryNames.end() || dropin::is_switched_on("GEMMDOCK_DISABLE_DLSYM")) return {nullptr, next_dlsym()};
  void* const drop_in = library_at(reinterpret_cast<void*>(&look_up_cublas));
  void* const own = real_dlsym()(drop_in, name);
  void* found = real_dlsym()(handle, name);
  if (found == nullptr || handle == drop_in) return {nullptr, next_dlsym()};
  if (found == own) found = behind_drop_in(handle, name, caller, own);
  if (found == nullptr) return {nullptr, find_nothing};

  // Another preloaded library's function stays as it is, and so does what cuBLAS looks up for itself.
  const bool takes_over = is_in_cublas(found) && !is_in_cublas(caller) && !dropin::is_switched_on("GEMMDOCK_DISABLE");
  const std::optional<size_t> vendor = takes_over ? vendor_index_of(found) : std::nullopt;
  void* const bound = vendor ? entry_bound_to(*vendor, listed - kEntryNames.begin()) : nullptr;
  dlerror();  // Our failed searches are no concern of the program's.
  return {bound != nullptr ? bound : found, nullptr};
}

}  // namespace

// A sanitizer looks symbols up before its own state is ready, so the common path avoids every function that it wraps.
extern "C" [[gnu::no_sanitize("address", "thread"), gnu::used]] Lookup gemmdock_look_up(void* handle, const char* name,
                                                                                        const void* caller) {
  constexpr const char* kPrefix = "cublas";
  bool is_cublas = handle != RTLD_NEXT && name != nullptr;
  for (size_t i = 0; is_cublas && kPrefix[i] != '\0'; ++i) is_cublas = name[i] == kPrefix[i];
  return is_cublas ? look_up_cublas(handle, name, caller) : Lookup{nullptr, next_dlsym()};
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
  mov 24(%rsp), %rdx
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
