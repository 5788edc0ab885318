#include "core/config/yaml.hpp"

#include <algorithm>

#include "core/config/yaml_content.hpp"
#include "core/support/error.hpp"
#include "core/support/text.hpp"

namespace gemmdock::core::yaml {
namespace {

using Kind = Content::Kind;

std::optional<bool> parse_bool(const std::string& lower) {
  if (lower == "true" || lower == "yes" || lower == "on" || lower == "y" || lower == "1") return true;
  if (lower == "false" || lower == "no" || lower == "off" || lower == "n" || lower == "0") return false;
  return std::nullopt;
}

}  // namespace

void fail_at(const std::filesystem::path& file, int line, std::string_view cause) {
  core::fail(GEMMDOCK_INVALID_CONFIG, "{}:{}: {}", file.string(), line, cause);
}

Node::Node(std::shared_ptr<const Content> content, std::string key)
    : content_(std::move(content)), key_(std::move(key)) {}

bool Node::is_null() const { return content_->kind == Kind::kNull; }
bool Node::is_scalar() const { return content_->kind == Kind::kScalar; }
bool Node::is_sequence() const { return content_->kind == Kind::kSequence; }
bool Node::is_map() const { return content_->kind == Kind::kMap; }

const std::string& Node::as_text() const {
  if (!is_scalar()) expected("text");
  return content_->text;
}

int64_t Node::as_integer(int64_t min, int64_t max) const {
  const auto value = parse_integer(content_->text);
  if (value && *value >= min && *value <= max) return *value;
  if (max != std::numeric_limits<int64_t>::max()) expected(fmt::format("a whole number from {} to {}", min, max));
  expected(min == std::numeric_limits<int64_t>::min() ? "a whole number"
                                                      : fmt::format("a whole number of at least {}", min));
}

double Node::as_number() const {
  const auto value = parse_number(content_->text);
  if (!value) expected("a number");
  return *value;
}

bool Node::as_bool() const {
  const auto value = parse_bool(lower_case(trim(content_->text)));
  if (!value) expected("true or false");
  return *value;
}

bool Node::as_transpose() const {
  const std::string lower = lower_case(trim(content_->text));
  const auto value = lower == "t" || lower == "c" ? true : parse_bool(lower);
  if (!value) expected("N or T");
  return *value;
}

uint64_t Node::as_bytes() const {
  const auto value = parse_bytes(content_->text);
  if (!value) expected("a size such as 512MiB");
  return *value;
}

std::filesystem::path Node::as_path() const {
  const std::string& text = content_->text;
  if (text.empty() || text.find('\0') != std::string::npos) expected("a path");
  if (const auto home = environment("HOME"); home && text.starts_with("~/")) return *home + text.substr(1);
  return std::filesystem::absolute(content_->file->parent_path() / text).lexically_normal();
}

size_t Node::as_choice(const std::vector<std::string>& choices) const {
  if (!is_scalar()) expected("one of " + join(choices, ", "));
  const auto found = std::find(choices.begin(), choices.end(), lower_case(trim(content_->text)));
  if (found == choices.end()) fail(unknown_name(key_.empty() ? "value" : key_, content_->text, choices));
  return static_cast<size_t>(found - choices.begin());
}

std::vector<Node> Node::items() const {
  if (!is_sequence() && !is_null()) return {*this};
  std::vector<Node> items;
  items.reserve(content_->children.size());
  for (const Content::Child& child : content_->children) items.emplace_back(child.value, key_);
  return items;
}

std::vector<Entry> Node::entries() const {
  std::vector<Entry> entries;
  for (const Content::Child& child : map().children) entries.push_back({child.key, Node(child.value, child.key)});
  return entries;
}

std::optional<Node> Node::find(std::string_view key) const {
  for (const Content::Child& child : map().children) {
    if (child.key == key) return Node(child.value, child.key);
  }
  return std::nullopt;
}

Node Node::require(std::string_view key) const {
  const auto value = find(key);
  if (!value) fail(fmt::format("missing key {}", quote(key)));
  return *value;
}

void Node::allow_keys(const std::vector<std::string>& keys) const {
  for (const Content::Child& child : map().children) {
    if (std::find(keys.begin(), keys.end(), child.key) == keys.end()) {
      fail_at(*content_->file, child.key_line, unknown_name("key", child.key, keys));
    }
  }
}

std::string Node::location() const { return fmt::format("{}:{}", content_->file->string(), content_->line); }

void Node::fail(std::string_view cause) const { fail_at(*content_->file, content_->line, cause); }

const Content& Node::map() const {
  if (!is_map() && !is_null()) expected("a map of keys and values");
  return *content_;
}

void Node::expected(std::string_view what) const {
  std::string found = quote(content_->text);
  if (is_null()) found = "empty";
  if (is_sequence()) found = "a list";
  if (is_map()) found = "a map";
  fail(fmt::format("{} must be {}, but is {}", key_.empty() ? "the file" : key_, what, found));
}

}  // namespace gemmdock::core::yaml
