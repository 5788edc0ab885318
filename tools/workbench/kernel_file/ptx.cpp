#include "tools/workbench/kernel_file/ptx.hpp"

#include <algorithm>

#include "core/support/error.hpp"
#include "core/support/text.hpp"
#include "tools/workbench/bench/resources.hpp"
#include "tools/workbench/kernel_file/signature.hpp"

namespace gemmdock::kernel_file {
namespace {

// Words and brackets, with no comments or strings.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  // Empty at the end.
  std::string_view next() {
    for (;;) {
      skip(rest_.find_first_not_of(" \t\r\n,"));
      if (rest_.starts_with("//")) {
        skip(rest_.find('\n'));
      } else if (const bool comment = rest_.starts_with("/*"); comment || rest_.starts_with('"')) {
        skip(comment ? rest_.find("*/", 2) : rest_.find('"', 1));
        skip(comment ? 2 : 1);
      } else {
        const std::string_view token = rest_.substr(0, std::max<size_t>(rest_.find_first_of(" \t\r\n,(){}[];/\""), 1));
        skip(token.size());
        return token;
      }
    }
  }

 private:
  void skip(size_t count) { rest_.remove_prefix(std::min(count, rest_.size())); }

  std::string_view rest_;
};

std::string source_name(const std::string& symbol) {
  std::string name = bench::kernel_name(symbol);
  std::erase(name, ' ');
  return name;
}

Entry read_entry(Scanner& scanner) {
  const std::string symbol(scanner.next());
  Entry entry{symbol, source_name(symbol), {}};
  if (scanner.next() != "(") return entry;
  for (std::string_view token; !(token = scanner.next()).empty() && token != ")";) {
    // A struct is declared with .align before its type.
    if (token == ".param" && (token = scanner.next()).starts_with('.')) entry.parameters.emplace_back(token.substr(1));
  }
  return entry;
}

bool fits(Argument argument, std::string_view type, const Launch& launch) {
  if (argument <= Argument::kC || std::ranges::count(launch.wide_sizes, argument) > 0)
    return type.starts_with("u64") || type.starts_with("b64") || type.starts_with("s64");
  return type == "b32" || (argument >= Argument::kAlpha ? type == "f32" : type == "u32" || type == "s32");
}

std::string type_in_words(const std::string& type) {
  if (type == "f32" || type == "f64") return type == "f32" ? "a float" : "a double";
  if (type.find("64") == 1) return "a pointer or a 64-bit integer";
  return type.ends_with("32") ? "an int" : "of another type";
}

void check_signature(const Entry& entry, const Launch& launch, const std::string& file) {
  const size_t count = launch.arguments.size();
  std::vector<std::string> expected;
  std::string fault;
  for (size_t i = 0; i < count; ++i) {
    const Argument argument = launch.arguments[i];
    const char* type = argument <= Argument::kC ? "float*" : (argument >= Argument::kAlpha ? "float" : "int");
    expected.push_back(fmt::format("{} {}", type, kArgumentNames[static_cast<size_t>(argument)]));
    if (fault.empty() && i < entry.parameters.size() && !fits(argument, entry.parameters[i], launch)) {
      fault = fmt::format("its parameter {} is {}, not {}", i + 1, type_in_words(entry.parameters[i]), expected.back());
    }
  }
  if (entry.parameters.size() != count)
    fault = fmt::format("it has {} parameters, not {}", entry.parameters.size(), count);
  if (fault.empty()) {
    // All pointers are alike in PTX, but a mangled symbol holds their types.
    const std::string plain = bench::demangle(entry.symbol);
    const size_t open = plain.rfind('(');
    if (open == std::string::npos) return;
    return check_matrix_types(entry.name, parse_parameters(plain.substr(open + 1, plain.size() - open - 2)), launch,
                              file);
  }
  core::fail(GEMMDOCK_PLUGIN_ERROR,
             "{}: the kernel {} has another signature: {}. Expected ({}); declare another order with "
             "--settings \"arguments=M,N,K,alpha,A,B,beta,C\"",
             file, entry.name, fault, core::join(expected, ", "));
}

}  // namespace

PtxSummary summarize_ptx(const std::string& ptx) {
  PtxSummary summary;
  Scanner scanner(ptx);
  for (std::string_view token; !(token = scanner.next()).empty();) {
    if (token == ".entry") summary.entries.push_back(read_entry(scanner));
    if (token != ".target" || !(token = scanner.next()).starts_with("sm_")) continue;
    summary.exact_target = token.ends_with('a');
    const std::string_view digits = token.substr(3, token.find_first_not_of("0123456789", 3) - 3);
    summary.compute_capability =
        static_cast<uint32_t>(std::min<int64_t>(core::parse_integer(digits).value_or(0), 9999));
  }
  return summary;
}

const Entry& find_entry(const PtxSummary& summary, const std::string& wanted, const Launch& launch,
                        const std::string& file) {
  std::vector<std::string> names;
  for (const Entry& entry : summary.entries) {
    names.push_back(entry.name);
    if (wanted.empty() ? summary.entries.size() > 1 : wanted != entry.name && wanted != entry.symbol) continue;
    check_signature(entry, launch, file);
    return entry;
  }
  if (names.empty()) {
    core::fail(GEMMDOCK_PLUGIN_ERROR,
               "{}: no __global__ function was found; for a template, name an instance with kernel=NAME<...>", file);
  }
  if (!wanted.empty()) core::fail(GEMMDOCK_PLUGIN_ERROR, "{}: {}", file, core::unknown_name("kernel", wanted, names));
  core::fail(GEMMDOCK_PLUGIN_ERROR, "{}: choose one of the kernels {} with kernel=NAME", file, core::join(names, ", "));
}

}  // namespace gemmdock::kernel_file
