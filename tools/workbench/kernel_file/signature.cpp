#include "tools/workbench/kernel_file/signature.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/support/error.hpp"
#include "core/support/text.hpp"

namespace gemmdock::kernel_file {
namespace {

using enum Argument;
using Functions = std::vector<const Function*>;

// "d_A", "dA", "a_ptr" and "input_a" are all "a".
std::optional<Argument> argument_named(const Parameter& parameter) {
  static const std::map<std::string, Argument> matrices{{"a", kA},   {"b", kB},      {"c", kC},
                                                        {"out", kC}, {"output", kC}, {"result", kC}};
  static const std::map<std::string, Argument> numbers{
      {"m", kM},        {"n", kN},         {"k", kK},       {"lda", kLda},   {"ldb", kLdb},
      {"ldc", kLdc},    {"alpha", kAlpha}, {"beta", kBeta}, {"size", kN},    {"width", kN},
      {"dim", kN},      {"arows", kM},     {"rowsa", kM},   {"acols", kK},   {"colsa", kK},
      {"acolumns", kK}, {"bcols", kN},     {"colsb", kN},   {"bcolumns", kN}};
  if (mentions(parameter.type, "cudaStream_t")) return kStream;
  std::string name = core::lower_case(parameter.name);
  std::erase(name, '_');
  for (const auto& [core_name, argument] : parameter.is_pointer() ? matrices : numbers) {
    for (const std::string affix : {"", "d", "g", "p", "dev", "device", "gpu", "ptr", "mat", "matrix", "in", "input",
                                    "output", "dim", "size", "num"}) {
      if (name == affix + core_name || name == core_name + affix) return argument;
    }
  }
  return std::nullopt;
}

// Whether the sources multiply an index of the matrix by the size, as in C[row * K + column].
bool strides_by(const std::vector<Function>& functions, const std::string& matrix, const std::string& size) {
  for (const Function& function : functions) {
    const std::vector<std::string_view> tokens = tokens_of(function.body);
    for (size_t at = 0; at + 1 < tokens.size(); ++at) {
      if (tokens[at] != matrix || (tokens[at + 1] != "[" && tokens[at + 1] != "+")) continue;
      for (size_t i = at + 2; i + 1 < tokens.size() && tokens[i] != "]" && tokens[i] != ";"; ++i) {
        if (tokens[i] == size && (tokens[i - 1] == "*" || tokens[i + 1] == "*")) return true;
      }
    }
  }
  return false;
}

// Empty if the function takes no such argument.
std::string name_of(Argument argument, const Function& function, const std::vector<Argument>& arguments) {
  const size_t index = std::ranges::find(arguments, argument) - arguments.begin();
  return index < std::min(arguments.size(), function.parameters.size()) ? function.parameters[index].name : "";
}

// Whether the function, or one that it calls, has the text in its body.
bool reaches(const Function& start, const std::vector<Function>& functions, std::string_view text) {
  Functions found{&start};
  for (size_t i = 0; i < found.size(); ++i) {
    if (found[i]->body.find(text) != std::string::npos) return true;
    for (const Function& other : functions) {
      if (std::ranges::count(found, &other) == 0 && found[i]->calls(other)) found.push_back(&other);
    }
  }
  return false;
}

// Narrows the candidates, unless that would leave none.
template <class Test>
void prefer(Functions& candidates, const Test& test) {
  Functions kept;
  for (const Function* function : candidates) {
    if (test(*function)) kept.push_back(function);
  }
  if (!kept.empty()) candidates = kept;
}

bool is_named(const Function& function, const std::string& choice) {
  const std::string name = choice.substr(0, choice.find('<'));
  return function.name == name || function.name.ends_with("::" + name);
}

}  // namespace

const Function* choose_host_function(const std::vector<Function>& functions, const Launch& launch,
                                     const std::string& file) {
  const bool has_kernels = std::ranges::count(functions, Function::Kind::kKernel, &Function::kind) > 0;
  Functions candidates;
  std::vector<std::string> names;
  for (const Function& function : functions) {
    if (function.kind != Function::Kind::kHost || function.name == "main") continue;
    names.push_back(function.name);
    // A program's reference on the CPU has the same parameters as its launcher.
    const bool is_product =
        std::ranges::count_if(function.parameters, &Parameter::is_pointer) >= 3 &&
        (!has_kernels || reaches(function, functions, "<<<") || reaches(function, functions, "cudaLaunch"));
    if (launch.entry.empty() ? is_product : is_named(function, launch.entry)) candidates.push_back(&function);
  }
  if (candidates.empty() && launch.entry.empty()) return nullptr;
  if (candidates.empty())
    core::fail(GEMMDOCK_PLUGIN_ERROR, "{}: {}", file, core::unknown_name("entry", launch.entry, names));

  prefer(candidates, [&](const Function& function) {
    return launch.arguments.empty() ? place_arguments(function, functions).has_value()
                                    : function.parameters.size() == launch.arguments.size();
  });
  prefer(candidates, [&](const Function& function) { return !reaches(function, functions, "HostToDevice"); });
  prefer(candidates, [&](const Function& function) {
    return std::ranges::none_of(candidates, [&](const Function* other) { return other->calls(function); });
  });
  std::set<std::string> outlines;
  for (const Function* function : candidates) outlines.insert(function->outline());
  if (outlines.size() == 1) return candidates.front();
  core::fail(GEMMDOCK_PLUGIN_ERROR, "{}: the entry could be {}; choose one with --settings \"entry={}\"", file,
             core::join({outlines.begin(), outlines.end()}, " or "), candidates.front()->name);
}

const Function* choose_kernel(const std::vector<Function>& functions, const Launch& launch) {
  Functions kernels;
  for (const Function& function : functions) {
    if (function.kind == Function::Kind::kKernel && (launch.kernel.empty() || is_named(function, launch.kernel)))
      kernels.push_back(&function);
  }
  prefer(kernels, [](const Function& function) { return function.template_parameters.empty(); });
  return kernels.size() == 1 ? kernels.front() : nullptr;
}

std::optional<std::vector<Argument>> place_arguments(const Function& function, const std::vector<Function>& functions) {
  std::vector<Argument> arguments;
  for (const Parameter& parameter : function.parameters) {
    const std::optional<Argument> argument = argument_named(parameter);
    if (!argument && parameter.has_default && function.kind == Function::Kind::kHost) break;
    if (!argument || std::ranges::count(arguments, *argument) > 0) return std::nullopt;
    arguments.push_back(*argument);
  }
  if (missing_argument(arguments)) return std::nullopt;
  // Many authors multiply M x N by N x K, which shows in how they index the matrices.
  const auto strides = [&](Argument matrix, Argument size) {
    return strides_by(functions, name_of(matrix, function, arguments), name_of(size, function, arguments));
  };
  if ((strides(kC, kK) && !strides(kC, kN)) || (strides(kA, kN) && strides(kB, kK) && !strides(kA, kK))) {
    std::iter_swap(std::ranges::find(arguments, kN), std::ranges::find(arguments, kK));
  }
  return arguments;
}

void fail_to_place(const Function& function, const std::string& file) {
  core::fail(GEMMDOCK_PLUGIN_ERROR,
             "{}: cannot place the arguments of {} by their names; list them in its order, as in --settings "
             "\"arguments=A,B,C,M,N,K\", from {}",
             file, function.outline(), core::join({kArgumentNames.begin(), kArgumentNames.end()}, ", "));
}

void check_matrix_types(const std::string& name, const std::vector<Parameter>& parameters, const Launch& launch,
                        const std::string& file) {
  // Any other word may be an alias of float, which only a compiler can tell.
  static const std::set<std::string_view> others{"half",        "__half",   "half2",        "__half2", "__nv_bfloat16",
                                                 "nv_bfloat16", "double",   "double2",      "char",    "short",
                                                 "int",         "unsigned", "long",         "int8_t",  "int32_t",
                                                 "cuComplex",   "complex",  "__nv_fp8_e4m3"};
  for (size_t i = 0; i < std::min(parameters.size(), launch.arguments.size()); ++i) {
    const std::string& type = parameters[i].type;
    const auto is_other = [](std::string_view word) { return others.contains(word); };
    if (launch.arguments[i] > kC ||
        (std::ranges::none_of(tokens_of(type), is_other) && std::ranges::count(type, '*') < 2))
      continue;
    core::fail(GEMMDOCK_PLUGIN_ERROR, "{}: parameter {} of {} is {}, but the matrix {} is a float*", file, i + 1, name,
               type, kArgumentNames[static_cast<size_t>(launch.arguments[i])]);
  }
}

std::string instance_of(const Function& function, const Launch& launch, const std::string& file) {
  std::vector<std::string> values;
  const Parameter* open = nullptr;  // The first that is left without a value.
  for (const Parameter& parameter : function.template_parameters) {
    const auto macro = std::ranges::find(launch.macros, parameter.name, &Macros::value_type::first);
    const bool is_type = parameter.type == "typename" || parameter.type == "class";
    if (macro == launch.macros.end() && (!is_type || parameter.has_default)) {
      if (open == nullptr) open = &parameter;
      if (parameter.has_default) continue;
    }
    if (open != nullptr) {
      core::fail(GEMMDOCK_PLUGIN_ERROR,
                 "{0}: the template {1} needs {2}; give or sweep it with --settings \"-D{2}=16,32\"", file,
                 function.name, open->name);
    }
    values.push_back(is_type ? "float" : std::to_string(macro->second));
  }
  return function.template_parameters.empty() ? function.name : function.name + "<" + core::join(values, ",") + ">";
}

Macros macros_to_define(const std::vector<Function>& functions, const Launch& launch) {
  Macros macros = launch.macros;
  for (const Function& function : functions) {
    for (const Parameter& parameter : function.template_parameters)
      std::erase_if(macros, [&](const auto& macro) { return macro.first == parameter.name; });
  }
  return macros;
}

std::string describe_assumption(const Function& function, const Launch& launch) {
  const auto name = [&](Argument argument) {
    return name_of(launch.takes(argument) ? argument : kN, function, launch.arguments);
  };
  return fmt::format(
      "assuming that {0} computes {3} ({4} x {5}) from {1} ({4} x {6}) and {2} ({6} x {5}), all {7}-major",
      function.outline(), name(kA), name(kB), name(kC), name(kM), name(kN), name(kK),
      launch.is_column_major ? "column" : "row");
}

}  // namespace gemmdock::kernel_file
