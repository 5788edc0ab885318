#include "tests/support/fake_cuda/queues.hpp"

#include <utility>

namespace gemmdock::fake {

void Queues::remove_stream(Handle stream) {
  finish(stream);
  queues_.erase(stream);
}

void Queues::push(Handle stream, std::function<void()> work) {
  Queue& queue = queues_[stream];
  queue.work.push_back(std::move(work));
  if (eager_streams == kAllStreams || queue.serial % 3 == eager_streams) finish(stream);
}

void Queues::finish_all() {
  for (const auto& [stream, queue] : queues_) finish(stream);
}

void Queues::drop_all() {
  for (auto& [stream, queue] : queues_) queue.done += std::ssize(std::exchange(queue.work, {}));
}

// The place is copied, since recording the event again must not move a wait that is already queued.
void Queues::hold_back(Handle stream, Handle event) {
  push(stream, [this, place = events_[event]] { reach(place); });
}

bool Queues::is_reached(Handle event) {
  const auto found = queues_.find(events_[event].stream);
  return found == queues_.end() || found->second.done >= events_[event].position;
}

Queues::Place Queues::end_of(Handle stream) {
  const Queue& queue = queues_[stream];
  return {stream, queue.done + std::ssize(queue.work)};
}

void Queues::reach(Place place) {
  const auto found = queues_.find(place.stream);
  if (found == queues_.end()) return;  // A stream finishes its work when it is destroyed.
  for (Queue& queue = found->second; queue.done < place.position;) {
    const std::function<void()> next = std::move(queue.work.front());
    queue.work.pop_front();
    ++queue.done;
    next();
  }
}

}  // namespace gemmdock::fake
