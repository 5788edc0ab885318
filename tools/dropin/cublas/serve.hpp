// Decides who serves a call, and keeps the log of it.
#pragma once

#include "tools/dropin/cublas/request.hpp"

namespace gemmdock::cublas {

// Makes the original call on the real cuBLAS; with an address, that replaces the output matrix.
class Forward {
 public:
  template <class Call>
  explicit Forward(const Call& call)
      : call_(&call),
        invoke_([](const void* self, void* output) { return (*static_cast<const Call*>(self))(output); }) {}

  Status operator()(void* output = nullptr) const { return invoke_(call_, output); }

 private:
  const void* call_;
  Status (*invoke_)(const void*, void*);
};

Status serve(Entry entry, const Route& route, const Arguments& given, const Forward& forward);
Status serve(Entry entry, const Route& route, const Matmul& matmul, const Forward& forward);

}  // namespace gemmdock::cublas
