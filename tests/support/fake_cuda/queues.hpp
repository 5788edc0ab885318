// The work that waits on the fake driver's streams, and the events that mark places in it.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>

#include "tests/support/fake_cuda/fake_cuda.hpp"

namespace gemmdock::fake {

class Queues {
 public:
  using Handle = const void*;

  int eager_streams = kAllStreams;

  void add_stream(Handle stream) { queues_[stream].serial = ++streams_made_; }
  void remove_stream(Handle stream);
  void push(Handle stream, std::function<void()> work);
  void finish(Handle stream) { reach(end_of(stream)); }
  void finish_all();
  void drop_all();

  void record(Handle event, Handle stream) { events_[event] = end_of(stream); }
  void remove_event(Handle event) { events_.erase(event); }
  void hold_back(Handle stream, Handle event);
  [[nodiscard]] bool is_reached(Handle event);
  void wait_for(Handle event) { reach(events_[event]); }

 private:
  struct Queue {
    std::deque<std::function<void()>> work;
    int64_t done = 0;
    int64_t serial = 0;
  };

  // A default one is always reached.
  struct Place {
    Handle stream = nullptr;
    int64_t position = 0;
  };

  Place end_of(Handle stream);
  void reach(Place place);

  std::map<Handle, Queue> queues_;
  std::map<Handle, Place> events_;
  int64_t streams_made_ = 0;
};

}  // namespace gemmdock::fake
