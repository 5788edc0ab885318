#include "tools/workbench/kernel_file/source.hpp"

#include <algorithm>
#include <cctype>
#include <optional>
#include <span>

#include "core/support/text.hpp"

namespace gemmdock::kernel_file {
namespace {

using Tokens = std::span<const std::string_view>;

bool in_word(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_'; }

// Past the first `closer` that no backslash escapes, or else at the end of the line.
size_t end_of_run(const std::string& text, size_t at, char closer) {
  for (++at; at < text.size() && text[at] != closer && text[at] != '\n'; ++at) {
    if (text[at] == '\\') at += text.compare(at + 1, 2, "\r\n") == 0 ? 2 : 1;
  }
  return std::min(at + 1, text.size());
}

void blank(std::string& text, size_t first, size_t last) {
  for (size_t at = first; at < last; ++at) text[at] = text[at] == '\n' ? '\n' : ' ';
}

std::string code_of(std::string text) {
  for (size_t at = 0; at < text.size(); ++at) {
    const bool separates_digits = at > 0 && std::isxdigit(static_cast<unsigned char>(text[at - 1])) != 0;
    if (text.compare(at, 2, "/*") == 0) {
      blank(text, at, std::min(text.find("*/", at + 2), text.size() - 2) + 2);
    } else if (text.compare(at, 2, "//") == 0) {
      blank(text, at, end_of_run(text, at, '\n'));
    } else if (text[at] == '"' || (text[at] == '\'' && !separates_digits)) {
      blank(text, at, end_of_run(text, at, text[at]));
    }
  }
  for (size_t at = 0; (at = text.find('#', at)) != std::string::npos;) blank(text, at, end_of_run(text, at, '\n'));
  return text;
}

// The index of the bracket that closes the one at `at`, or the number of tokens.
size_t closing(Tokens tokens, size_t at, std::string_view closer) {
  const std::string_view opener = tokens[at];
  for (int depth = 0; at < tokens.size(); ++at) {
    if (tokens[at] == opener) ++depth;
    if (tokens[at] == closer && --depth == 0) break;
  }
  return at;
}

Parameter read_parameter(Tokens tokens) {
  const size_t equals = std::ranges::find(tokens, "=") - tokens.begin();
  const size_t bracket = std::min<size_t>(equals, std::ranges::find(tokens, "[") - tokens.begin());
  const bool is_named = bracket > 1 && in_word(tokens[bracket - 1].front());
  Parameter parameter{"", is_named ? std::string(tokens[bracket - 1]) : "", equals < tokens.size()};
  for (const std::string_view token : tokens.first(bracket - (is_named ? 1 : 0))) {
    if (!parameter.type.empty() && in_word(token.front())) parameter.type += ' ';
    parameter.type += token;
  }
  if (bracket < equals) parameter.type += '*';
  return parameter;
}

std::vector<Parameter> read_parameters(Tokens tokens) {
  std::vector<Parameter> parameters;
  int depth = 0;
  for (size_t at = 0, first = 0; at <= tokens.size(); ++at) {
    const std::string_view token = at < tokens.size() ? tokens[at] : ",";
    if (token == "(" || token == "<") ++depth;
    if (token == ")" || token == ">") --depth;
    if (token != "," || (depth > 0 && at < tokens.size())) continue;
    if (at > first) parameters.push_back(read_parameter(tokens.subspan(first, at - first)));
    first = at + 1;
  }
  return parameters;
}

// From what stands before a brace. The last brackets hold the parameters: attributes come earlier.
std::optional<Function> read_head(Tokens head) {
  Function function;
  size_t at = 0;
  if (head.size() > 1 && head[0] == "template") {
    at = closing(head, 1, ">");
    if (at < 2 || at == head.size()) return std::nullopt;
    function.template_parameters = read_parameters(head.subspan(2, at - 2));
  }
  for (; at < head.size(); ++at) {
    const std::string_view token = head[at];
    if (token == "=" || token == "operator") return std::nullopt;
    if (token == "__global__") function.kind = Function::Kind::kKernel;
    if (token == "__device__" || token == "constexpr") function.kind = Function::Kind::kDevice;
    if (token != "(" || at == 0) continue;
    const size_t end = closing(head, at, ")");
    const bool is_member = at > 1 && head[at - 2] == "::";
    function.name = in_word(head[at - 1].front()) && !is_member ? head[at - 1] : "";
    function.parameters = read_parameters(head.subspan(at + 1, end - at - 1));
    at = end;
  }
  return function.name.empty() ? std::nullopt : std::optional(function);
}

}  // namespace

std::vector<std::string_view> tokens_of(std::string_view code) {
  std::vector<std::string_view> tokens;
  while (!code.empty()) {
    const size_t word = std::ranges::find_if_not(code, in_word) - code.begin();
    const size_t length = std::max<size_t>(word, code.starts_with("::") ? 2 : 1);
    if (std::isspace(static_cast<unsigned char>(code.front())) == 0) tokens.push_back(code.substr(0, length));
    code.remove_prefix(length);
  }
  return tokens;
}

bool mentions(std::string_view code, std::string_view word) { return std::ranges::count(tokens_of(code), word) > 0; }

bool Function::calls(const Function& other) const {
  return name != other.name && mentions(body, tokens_of(other.name).back());
}

std::string Function::outline() const {
  std::vector<std::string> names;
  names.reserve(parameters.size());
  for (const Parameter& parameter : parameters)
    names.push_back(parameter.name.empty() ? parameter.type : parameter.name);
  return name + "(" + core::join(names, ", ") + ")";
}

std::vector<Parameter> parse_parameters(std::string_view list) { return read_parameters(tokens_of(list)); }

std::vector<Function> find_functions(const std::string& source) {
  const std::string code = code_of(source);
  const std::vector<std::string_view> tokens = tokens_of(code);
  const auto place = [&](size_t at) -> size_t { return tokens[at].data() - code.data(); };
  std::vector<Function> functions;
  std::vector<std::string> scopes;
  for (size_t at = 0, first = 0; at < tokens.size(); ++at) {
    if (tokens[at] == "}" && !scopes.empty()) scopes.pop_back();
    if (tokens[at] == "}" || tokens[at] == ";") first = at + 1;
    if (tokens[at] != "{") continue;
    const Tokens head = Tokens(tokens).subspan(first, at - first);
    if (!head.empty() && (head.front() == "namespace" || head.back() == "extern")) {
      std::string& scope = scopes.emplace_back();
      for (const std::string_view token : head.subspan(1)) scope += token;
      if (!scope.empty()) scope += "::";
    } else if (const size_t end = std::min(closing(tokens, at, "}"), tokens.size() - 1);
               auto function = read_head(head)) {
      function->name = core::join(scopes, "") + function->name;
      function->body = code.substr(place(at), place(end) - place(at));
      function->first = place(first);
      function->last = place(end) + 1;
      functions.push_back(std::move(*function));
      at = end;
    } else {
      at = end;
    }
    first = at + 1;
  }
  return functions;
}

std::string without_host_functions(std::string source, const std::vector<Function>& functions) {
  // In a file that is no program, functions with no annotation are the kernel's helpers.
  const auto is_program = [](const Function& function) {
    return function.kind == Function::Kind::kHost &&
           (function.name == "main" || function.body.find("<<<") != std::string::npos);
  };
  if (std::ranges::none_of(functions, is_program)) return source;
  for (const Function& function : functions) {
    if (function.kind == Function::Kind::kHost) blank(source, function.first, function.last);
  }
  return source;
}

}  // namespace gemmdock::kernel_file
