// Finds the functions that a C, C++ or CUDA source defines, with no compiler: only a source has the parameters' names.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gemmdock::kernel_file {

struct Parameter {
  std::string type, name;
  bool has_default = false;

  bool is_pointer() const { return type.find('*') != std::string::npos; }
};

struct Function {
  enum class Kind { kHost, kKernel, kDevice };

  std::string name;  // With its namespaces.
  Kind kind = Kind::kHost;
  std::vector<Parameter> template_parameters, parameters;
  std::string body;            // With no comments, strings or directives.
  size_t first = 0, last = 0;  // Where the definition lies in the source.

  bool calls(const Function& other) const;
  // "solve(A, B, C)"
  std::string outline() const;
};

std::vector<Function> find_functions(const std::string& source);

// Identifiers, numbers, "::" and single signs.
std::vector<std::string_view> tokens_of(std::string_view code);
bool mentions(std::string_view code, std::string_view word);

// "const float* A, int n = 1"
std::vector<Parameter> parse_parameters(std::string_view list);

// NVRTC takes no host code. Lines keep their numbers.
std::string without_host_functions(std::string source, const std::vector<Function>& functions);

}  // namespace gemmdock::kernel_file
