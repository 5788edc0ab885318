// Streams, events and graphs.
#pragma once

#include <functional>

#include "core/cuda/owned.hpp"

namespace gemmdock::cuda {

// Does not synchronise with the default stream.
class Stream {
 public:
  Stream();
  [[nodiscard]] StreamHandle get() const { return stream_.get(); }
  void synchronize() const;

  // Forgets the stream, for when its context has ended.
  void abandon() { static_cast<void>(stream_.release()); }

 private:
  Owned<CUstream_st, &Driver::destroy_stream> stream_;
};

class Event {
 public:
  enum class Timing { kOn, kOff };

  explicit Event(Timing timing = Timing::kOn);
  void record(StreamHandle stream) const;
  void synchronize() const;
  [[nodiscard]] bool is_done() const;
  // Makes later work on the stream wait for this event.
  void hold_back(StreamHandle stream) const;
  [[nodiscard]] double seconds_since(const Event& start) const;

  // Forgets the event, for when its context has ended.
  void abandon() { static_cast<void>(event_.release()); }

 private:
  Owned<CUevent_st, &Driver::destroy_event> event_;
};

class Graph {
 public:
  // Captures what `work` queues on the stream, and instantiates it. The capture ends even if `work` throws.
  Graph(StreamHandle stream, const std::function<void()>& work);
  void launch(StreamHandle stream) const;

 private:
  Owned<CUgraphExec_st, &Driver::destroy_executable> executable_;
};

bool is_capturing(StreamHandle stream);

}  // namespace gemmdock::cuda
