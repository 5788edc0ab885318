// The one user of yaml-cpp, whose events it passes on.
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <cstring>
#include <sstream>

#include "core/config/yaml_events.hpp"

namespace gemmdock::core::yaml {
namespace {

struct Stop {};

class Relay final : public YAML::EventHandler {
 public:
  Relay(EventListener listener, void* context) : listener_(listener), context_(context) {}

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    send({Event::Kind::kNull, mark.line + 1, anchor});
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    send({Event::Kind::kAlias, mark.line + 1, anchor});
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    send({Event::Kind::kScalar, mark.line + 1, anchor, value.data(), value.size()});
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    send({Event::Kind::kSequenceStart, mark.line + 1, anchor});
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    send({Event::Kind::kMapStart, mark.line + 1, anchor});
  }
  void OnSequenceEnd() override { send({Event::Kind::kCollectionEnd}); }
  void OnMapEnd() override { send({Event::Kind::kCollectionEnd}); }

 private:
  void send(const Event& event) const {
    if (!listener_(context_, event)) throw Stop{};
  }

  EventListener listener_;
  void* context_;
};

}  // namespace

void gemmdock_read_yaml(const char* text, size_t bytes, EventListener listener, void* context) noexcept {
  static_assert(Event::kNoAnchor == YAML::NullAnchor);
  try {
    std::istringstream stream(std::string(text, bytes));
    Relay relay(listener, context);
    for (YAML::Parser parser(stream); parser.HandleNextDocument(relay);) {
    }
  } catch (const Stop&) {
  } catch (const YAML::Exception& error) {
    listener(context, {Event::Kind::kError, std::max(error.mark.line, 0) + 1, 0, error.msg.data(), error.msg.size()});
  } catch (const std::exception& error) {
    listener(context, {Event::Kind::kError, 1, 0, error.what(), std::strlen(error.what())});
  }
}

Reader reader() { return gemmdock_read_yaml; }

}  // namespace gemmdock::core::yaml
