// Between the host and yaml-cpp, which lives in a library of its own with another C++ runtime. So all here is plain
// data, and no exception crosses.
#pragma once

#include <cstddef>

namespace gemmdock::core::yaml {

struct Event {
  enum class Kind { kNull, kAlias, kScalar, kSequenceStart, kMapStart, kCollectionEnd, kError };
  static constexpr size_t kNoAnchor = 0;

  Kind kind;
  int line = 1;
  size_t anchor = kNoAnchor;
  const char* text = "";  // A scalar's value, or an error's cause.
  size_t text_bytes = 0;
};

// Returns false to end the reading.
using EventListener = bool (*)(void* context, const Event& event) noexcept;

extern "C" [[gnu::visibility("default")]] void gemmdock_read_yaml(const char* text, size_t bytes,
                                                                  EventListener listener, void* context) noexcept;

// The function above: linked in a program of ours, and loaded on demand in libgemmdock.so.
using Reader = decltype(&gemmdock_read_yaml);
Reader reader();

}  // namespace gemmdock::core::yaml
