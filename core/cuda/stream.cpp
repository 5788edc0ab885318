#include "core/cuda/stream.hpp"

namespace gemmdock::cuda {

Stream::Stream() {
  constexpr unsigned kNonBlocking = 1;
  StreamHandle stream = nullptr;
  driver().create_stream(&stream, kNonBlocking);
  stream_.reset(stream);
}

void Stream::synchronize() const { driver().synchronize_stream(get()); }

Event::Event(Timing timing) {
  constexpr unsigned kDisableTiming = 2;
  CUevent_st* event = nullptr;
  driver().create_event(&event, timing == Timing::kOn ? 0 : kDisableTiming);
  event_.reset(event);
}

void Event::record(StreamHandle stream) const { driver().record_event(event_.get(), stream); }
void Event::synchronize() const { driver().synchronize_event(event_.get()); }

bool Event::is_done() const {
  const Result result = driver().query_event.attempt(event_.get());
  if (result != kSuccess && result != kNotReady) throw_driver_error("cuEventQuery", result);
  return result == kSuccess;
}

void Event::hold_back(StreamHandle stream) const { driver().wait_event(stream, event_.get(), 0); }

double Event::seconds_since(const Event& start) const {
  float milliseconds = 0;
  driver().elapsed_milliseconds(&milliseconds, start.event_.get(), event_.get());
  return milliseconds * 1e-3;
}

Graph::Graph(StreamHandle stream, const std::function<void()>& work) {
  using Description = Owned<CUgraph_st, &Driver::destroy_graph>;
  const Driver& api = driver();
  CUgraph_st* graph = nullptr;
  api.begin_capture(stream, kCaptureModeThreadLocal);
  try {
    work();
  } catch (...) {
    api.end_capture.attempt(stream, &graph);
    const Description discarded(graph);
    throw;
  }
  api.end_capture(stream, &graph);
  const Description description(graph);
  CUgraphExec_st* executable = nullptr;
  api.instantiate_graph(&executable, graph, 0);
  executable_.reset(executable);
}

void Graph::launch(StreamHandle stream) const { driver().launch_graph(executable_.get(), stream); }

bool is_capturing(StreamHandle stream) {
  int status = 0;
  driver().is_capturing(stream, &status);
  return status != 0;
}

}  // namespace gemmdock::cuda
