// Builds the tree from yaml-cpp's events, since its own tree accepts duplicate keys and cycles and ignores merge keys.
#include <exception>
#include <map>

#include "core/config/yaml_content.hpp"
#include "core/config/yaml_events.hpp"
#include "core/support/error.hpp"
#include "core/support/files.hpp"
#include "core/support/text.hpp"

namespace gemmdock::core::yaml {
namespace {

using Kind = Content::Kind;
using Shared = std::shared_ptr<const Content>;

// yaml-cpp scans a run of opening brackets to its end, at hundreds of bytes each, before it reports the first.
constexpr size_t kMaxOpenBrackets = 1000;
constexpr size_t kMaxKeyBytes = 256;

// yaml-cpp's messages say nothing of the characters that an editor does not show.
const char* hint_for(const std::string& text) {
  if (text.find("\n\t") != std::string::npos) return "; a line is indented with a tab, where YAML needs spaces";
  if (text.find("\xC2\xA0") != std::string::npos)
    return "; the file holds a no-break space, where YAML needs a plain one";
  return text.starts_with("```") ? "; remove the Markdown fence" : "";
}

class TreeBuilder {
 public:
  TreeBuilder(const std::string& text, const std::filesystem::path& file)
      : text_(text), file_(std::make_shared<std::filesystem::path>(file)) {}

  Shared build() {
    const EventListener listener = [](void* context, const Event& event) noexcept {
      auto& self = *static_cast<TreeBuilder*>(context);
      try {
        self.add(event);
      } catch (...) {
        self.failure_ = std::current_exception();
      }
      return !self.failure_;
    };
    reader()(text_.data(), text_.size(), listener, this);
    if (failure_) std::rethrow_exception(failure_);
    return root_ ? root_ : make(Kind::kNull, 1);
  }

 private:
  struct Collection {
    std::shared_ptr<Content> content;
    size_t anchor = Event::kNoAnchor;
    Shared key{};
    std::map<std::string, int> key_lines{};
    std::vector<Shared> merged{};
  };

  void add(const Event& event) {
    const std::string text(event.text, event.text_bytes);
    switch (event.kind) {
      case Event::Kind::kNull: {
        // A missing value is reported at the token after it, which may be lines away.
        const int line = !open_.empty() && open_.back().key ? open_.back().key->line : event.line;
        return finish(make(Kind::kNull, line), event.anchor);
      }
      case Event::Kind::kAlias:
        if (!anchors_.contains(event.anchor))
          fail_at(*file_, event.line, "an alias refers to the value that contains it");
        return finish(anchors_[event.anchor], Event::kNoAnchor);
      case Event::Kind::kScalar: {
        const auto scalar = make(Kind::kScalar, event.line);
        scalar->text = text;
        return finish(scalar, event.anchor);
      }
      case Event::Kind::kSequenceStart:
        return open(Kind::kSequence, event);
      case Event::Kind::kMapStart:
        return open(Kind::kMap, event);
      case Event::Kind::kCollectionEnd:
        return close();
      case Event::Kind::kError:
        fail_at(*file_, event.line, "invalid YAML: " + quote(text) + hint_for(text_));
    }
  }

  [[nodiscard]] std::shared_ptr<Content> make(Kind kind, int line) const {
    auto content = std::make_shared<Content>();
    content->kind = kind;
    content->file = file_;
    content->line = line;
    return content;
  }

  void check_depth(size_t depth, int line) const {
    if (depth > kMaxDepth) fail_at(*file_, line, fmt::format("nested deeper than the limit of {} levels", kMaxDepth));
  }

  void open(Kind kind, const Event& event) {
    check_depth(open_.size() + 1, event.line);
    open_.push_back({make(kind, event.line), event.anchor});
  }

  void close() {
    Collection collection = std::move(open_.back());
    open_.pop_back();
    for (const Shared& source : collection.merged) {
      for (const Content::Child& child : source->children) {
        if (collection.key_lines.emplace(child.key, child.key_line).second)
          collection.content->children.push_back(child);
      }
    }
    finish(collection.content, collection.anchor);
  }

  void finish(const Shared& value, size_t anchor) {
    if (anchor != Event::kNoAnchor) anchors_[anchor] = value;
    if (open_.empty()) return set_root(value);

    Collection& parent = open_.back();
    Content& content = *parent.content;
    content.depth = std::max(content.depth, value->depth + 1);
    check_depth(content.depth, content.line);
    content.expanded_values += value->expanded_values;
    if (content.expanded_values > kMaxExpandedValues) {
      fail_at(*file_, content.line, fmt::format("aliases expand past the limit of {} values", kMaxExpandedValues));
    }
    if (content.kind == Kind::kSequence) {
      content.children.push_back({"", value->line, value});
    } else if (!parent.key) {
      set_key(parent, value);
    } else {
      set_value(parent, value);
    }
  }

  void set_root(const Shared& value) {
    // yaml-cpp answers a stray comma with empty documents without end.
    constexpr int kMaxDocuments = 8;
    if (++documents_ > kMaxDocuments) fail_at(*file_, value->line, "unexpected text after the document");
    if (value->kind == Kind::kNull) return;
    if (root_) fail_at(*file_, value->line, "a second document starts here; a config holds one");
    root_ = value;
  }

  void set_key(Collection& map, const Shared& key) const {
    if (key->kind != Kind::kScalar) fail_at(*file_, key->line, "a key must be a name");
    if (key->text.size() > kMaxKeyBytes) {
      fail_at(*file_, key->line, fmt::format("a key is longer than the limit of {} bytes", kMaxKeyBytes));
    }
    if (const auto [first, added] = map.key_lines.emplace(key->text, key->line); !added) {
      fail_at(*file_, key->line, fmt::format("duplicate key {}, first on line {}", quote(key->text), first->second));
    }
    map.key = key;
  }

  void set_value(Collection& map, const Shared& value) const {
    const Shared key = std::move(map.key);
    if (key->text != "<<") return map.content->children.push_back({key->text, key->line, value});
    if (value->kind == Kind::kSequence) {
      for (const Content::Child& child : value->children) map.merged.push_back(child.value);
    } else {
      map.merged.push_back(value);
    }
    for (const Shared& source : map.merged) {
      if (source->kind != Kind::kMap) fail_at(*file_, key->line, "\"<<\" merges only maps");
    }
  }

  const std::string& text_;
  std::shared_ptr<const std::filesystem::path> file_;
  std::exception_ptr failure_;
  std::vector<Collection> open_;
  std::map<size_t, Shared> anchors_;
  Shared root_;
  int documents_ = 0;
};

void check_brackets(const std::string& text, const std::filesystem::path& file) {
  size_t open = 0;
  int line = 1;
  for (const char character : text) {
    if (character == '\n') ++line;
    if ((character == ']' || character == '}') && open > 0) --open;
    if ((character == '[' || character == '{') && ++open > kMaxOpenBrackets) {
      fail_at(file, line, fmt::format("nested deeper than the limit of {} levels", kMaxDepth));
    }
  }
}

// YAML counts a lone carriage return as a line break, but yaml-cpp would let a comment run on over it.
std::string with_line_feeds(std::string text) {
  if (text.find('\0') != std::string::npos) return text;  // UTF-16, where this byte may be half of any character.
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] != '\n') text[i] = '\n';
  }
  return text;
}

}  // namespace

Node parse(const std::string& original, const std::filesystem::path& file) {
  const std::string text = with_line_feeds(original);
  check_brackets(text, file);
  return {TreeBuilder(text, file).build(), ""};
}

Node load(const std::filesystem::path& file) { return parse(read_file(file, kMaxFileBytes), file); }

}  // namespace gemmdock::core::yaml
