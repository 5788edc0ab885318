// A JSON value whose objects keep their order. It keeps nlohmann-json, which is slow to compile, in one source file.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gemmdock::io {

class Json {
 public:
  enum class Kind { kNull, kBool, kInteger, kNumber, kText, kArray, kObject };

  Json();
  Json(bool value);
  Json(double value);  // Inf and NaN become null.
  Json(int64_t value);
  template <std::integral Integer>
  Json(Integer value) : Json(static_cast<int64_t>(value)) {}
  Json(std::string value);
  Json(const char* value);
  Json(std::vector<Json> items);
  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(const Json& other);
  Json& operator=(Json&& other) noexcept;
  ~Json();

  // Throws GEMMDOCK_INVALID_CONFIG, with `origin` in the message.
  static Json parse(const std::string& text, const std::string& origin);
  // On one line if `indent` is negative. Bytes that are not UTF-8 become U+FFFD.
  std::string dump(int indent = -1) const;

  // Both make a null value an object or an array first.
  Json& set(std::string_view key, Json value);
  Json& push(Json value);

  // A value of another kind reads as null, zero or empty.
  const Json& operator[](std::string_view key) const;
  bool has(std::string_view key) const { return (*this)[key].kind_ != Kind::kNull; }
  Kind kind() const { return kind_; }
  bool is_true() const { return kind_ == Kind::kBool && integer_ != 0; }
  double number() const { return number_; }
  int64_t integer() const { return integer_; }
  const std::string& text() const { return text_; }
  const std::vector<Json>& items() const { return items_; }  // An object's values too.
  const std::vector<std::string>& keys() const { return keys_; }

 private:
  Kind kind_ = Kind::kNull;
  int64_t integer_ = 0;
  double number_ = 0;
  std::string text_;
  std::vector<std::string> keys_;
  std::vector<Json> items_;
};

// The scalar fields of a list of objects, under a header of the first one's keys. No text can be taken for a formula.
std::string to_csv(const std::vector<Json>& rows);

}  // namespace gemmdock::io
