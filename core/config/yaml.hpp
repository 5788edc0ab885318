// Strict YAML. Reads a byte-order mark, CRLF, UTF-16, anchors and merge keys; refuses duplicate keys, cyclic aliases
// and input past the limits below. Every failure is GEMMDOCK_INVALID_CONFIG, and starts with "file:line: ".
#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gemmdock::core::yaml {

constexpr uint64_t kMaxFileBytes = uint64_t{1} << 20U;
constexpr size_t kMaxDepth = 64;
constexpr uint64_t kMaxExpandedValues = 1'000'000;  // With every alias written out.

struct Entry;
struct Content;

// A cheap, shared view of one value. Each as_*() accepts quoted text too, and fails with the key's name.
class Node {
 public:
  Node(std::shared_ptr<const Content> content, std::string key);

  [[nodiscard]] bool is_null() const;
  [[nodiscard]] bool is_scalar() const;
  [[nodiscard]] bool is_sequence() const;
  [[nodiscard]] bool is_map() const;

  [[nodiscard]] const std::string& as_text() const;
  [[nodiscard]] int64_t as_integer(int64_t min = 0, int64_t max = std::numeric_limits<int64_t>::max()) const;
  [[nodiscard]] double as_number() const;
  [[nodiscard]] bool as_bool() const;
  [[nodiscard]] bool as_transpose() const;  // N, T, C, true, false, yes, no, 0, 1, in either case.
  [[nodiscard]] uint64_t as_bytes() const;
  [[nodiscard]] std::filesystem::path as_path() const;  // Absolute; a relative one starts at the file's folder.
  // The index of the value among `choices`, which are lower case; the value's case is ignored.
  [[nodiscard]] size_t as_choice(const std::vector<std::string>& choices) const;

  // A lone value counts as a list of one, and null as an empty list.
  [[nodiscard]] std::vector<Node> items() const;

  // Null counts as an empty map.
  [[nodiscard]] std::vector<Entry> entries() const;
  [[nodiscard]] std::optional<Node> find(std::string_view key) const;
  [[nodiscard]] Node require(std::string_view key) const;
  void allow_keys(const std::vector<std::string>& keys) const;

  [[nodiscard]] std::string location() const;  // "file:line"
  [[noreturn]] void fail(std::string_view cause) const;

 private:
  [[nodiscard]] const Content& map() const;
  [[noreturn]] void expected(std::string_view what) const;

  std::shared_ptr<const Content> content_;
  std::string key_;
};

struct Entry {
  std::string key;
  Node value;
};

Node load(const std::filesystem::path& file);
Node parse(const std::string& original, const std::filesystem::path& file);

}  // namespace gemmdock::core::yaml
