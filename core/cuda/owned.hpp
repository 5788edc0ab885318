#pragma once

#include <memory>

#include "core/cuda/driver.hpp"

namespace gemmdock::cuda {

template <auto Destroy>
struct Destroyer {
  template <class Object>
  void operator()(Object* object) const noexcept {
    (loaded_driver()->*Destroy).attempt(object);
  }
};

// Sole ownership of a driver object, which the given member of Driver destroys.
template <class Object, auto Destroy>
using Owned = std::unique_ptr<Object, Destroyer<Destroy>>;

}  // namespace gemmdock::cuda
