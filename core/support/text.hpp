// Text helpers for messages and settings. None depends on the locale.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gemmdock::core {

std::string lower_case(std::string_view text);
std::string_view trim(std::string_view text);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

// Drops empty parts.
std::vector<std::string> split(std::string_view text, char separator);

// In double quotes, with control characters escaped and very long text cut: for users' text inside a message.
std::string quote(std::string_view text);

// `unknown key "tranas"; did you mean "transa"? Valid: m, n, ...`
std::string unknown_name(std::string_view kind, std::string_view name, const std::vector<std::string>& valid);

// Throws GEMMDOCK_INVALID_ARGUMENT with that message unless the name is valid.
size_t index_of_name(std::string_view kind, std::string_view name, const std::vector<std::string>& valid);

// "1.5 GiB"
std::string format_bytes(uint64_t bytes);

// Decimal, as people write it: 4096, +4_096, 0100 (a hundred), 4096.0, 1e3.
std::optional<int64_t> parse_integer(std::string_view text);
// Also .inf and .nan.
std::optional<double> parse_number(std::string_view text);
// 1048576, 512MiB, 1.5 GB, 2g. A bare K, M, G or T is binary.
std::optional<uint64_t> parse_bytes(std::string_view text);

// Whether a user's choice is the path of a plugin rather than a name: "x.so", or "x.so/variant".
bool is_plugin_path(std::string_view choice);

// Nothing if the variable is unset or empty.
std::optional<std::string> environment(const char* name);

}  // namespace gemmdock::core
