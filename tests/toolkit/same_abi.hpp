// Whether a function may be called through another declaration of it: one with integers for enums, and with pointers to
// void for handles and device addresses.
#pragma once

#include <type_traits>

namespace gemmdock::testing {

template <class Type>
concept Complete = requires {
  sizeof(Type);
};

template <class Ours, class Theirs>
constexpr bool same_abi();

template <class OurResult, class... Ours, class TheirResult, class... Theirs>
constexpr bool same_signature(OurResult (* /*ours*/)(Ours...), TheirResult (* /*theirs*/)(Theirs...)) {
  if constexpr (sizeof...(Ours) == sizeof...(Theirs)) {
    return same_abi<OurResult, TheirResult>() && (same_abi<Ours, Theirs>() && ...);
  }
  return false;
}

template <class Ours, class Theirs>
constexpr bool same_abi() {
  if constexpr (std::is_same_v<std::remove_cv_t<Ours>, std::remove_cv_t<Theirs>>) {
    return true;
  } else if constexpr (std::is_function_v<Ours> && std::is_function_v<Theirs>) {
    return same_signature(static_cast<Ours*>(nullptr), static_cast<Theirs*>(nullptr));
  } else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    using Target = std::remove_pointer_t<Ours>;
    return std::is_void_v<Target> || same_abi<Target, std::remove_pointer_t<Theirs>>();
  } else if constexpr (Complete<Ours> && Complete<Theirs>) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a pointer may stand for a device address.
    return sizeof(Ours) == sizeof(Theirs) && std::is_class_v<Ours> == std::is_class_v<Theirs> &&
           std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs> &&
           (std::is_pointer_v<Ours> || !std::is_pointer_v<Theirs>);
  }
  return false;
}

template <class Ours, class Theirs>
constexpr bool same(Ours ours, Theirs theirs) {
  return static_cast<int>(ours) == static_cast<int>(theirs);
}

// The check can fail: on the count, width and kind of the arguments, on what they point to, and on the result.
static_assert(same_abi<int(void*, int), unsigned(float*, unsigned)>());
static_assert(!same_abi<int(int), int(int, int)>() && !same_abi<int(int), int(long)>() &&
              !same_abi<int(int), int(float)>() && !same_abi<int(int*), int(long*)>() &&
              !same_abi<int(long), int(int*)>() && !same_abi<int(), void()>());

}  // namespace gemmdock::testing

#define GEMMDOCK_CHECK_IMPORT(symbol, ...) \
  static_assert(::gemmdock::testing::same_abi<__VA_ARGS__, decltype(::symbol)>(), #symbol " is declared differently");
