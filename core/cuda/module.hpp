#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/cuda/jit_options.hpp"
#include "core/cuda/owned.hpp"

namespace gemmdock::cuda {

// A view of a kernel in a module.
class Kernel {
 public:
  explicit Kernel(CUfunc_st* function) : function_(function) {}

  [[nodiscard]] CUfunc_st* get() const { return function_; }
  [[nodiscard]] int attribute(KernelAttribute attribute) const;
  [[nodiscard]] int blocks_per_multiprocessor(int block_threads, size_t dynamic_shared_bytes) const;
  // Nothing with a driver older than 12.4.
  [[nodiscard]] std::optional<std::vector<size_t>> parameter_bytes() const;

 private:
  CUfunc_st* function_;
};

class Module {
 public:
  // Loads a cubin, or compiles zero-terminated PTX. Throws GEMMDOCK_PLUGIN_ERROR with the compiler's log.
  explicit Module(const void* image, const JitOptions& options = {});

  // Throws GEMMDOCK_PLUGIN_ERROR if there is no such kernel.
  [[nodiscard]] Kernel kernel(const char* name) const;
  [[nodiscard]] const std::string& jit_log() const { return log_; }

  // Leaves the module to its context: for when that has ended, or a graph may still use the kernels.
  void abandon() { static_cast<void>(module_.release()); }

 private:
  Owned<CUmod_st, &Driver::unload_module> module_;
  std::string log_;
};

}  // namespace gemmdock::cuda
