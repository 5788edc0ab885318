// Reading and writing results, which are nlohmann-json's values with their keys in order.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace gemmdock::io {

using Json = nlohmann::ordered_json;

// Within limits on depth and size. Throws GEMMDOCK_INVALID_CONFIG, with `origin` in the message.
Json parse_json(const std::string& text, const std::string& origin);
// With a final line feed; on one line if `indent` is negative. Bytes that are not UTF-8 become U+FFFD.
std::string to_text(const Json& value, int indent = 1);

// A saved file may lack any field, so one that is absent, not finite or of another type reads as null, zero or empty.
const Json& field(const Json& object, std::string_view key);
inline bool has(const Json& object, std::string_view key) { return !field(object, key).is_null(); }
inline bool is_true(const Json& object, std::string_view key) { return field(object, key) == true; }
double number_at(const Json& object, std::string_view key);
int64_t integer_at(const Json& object, std::string_view key);
std::string text_of(const Json& value);
inline std::string text_at(const Json& object, std::string_view key) { return text_of(field(object, key)); }

// The scalar fields of a list of objects, under a header of the first one's keys, then those of
// `last_columns` that any object has. No text can be taken for a formula.
std::string to_csv(const Json& rows, const std::vector<std::string>& last_columns);

}  // namespace gemmdock::io
