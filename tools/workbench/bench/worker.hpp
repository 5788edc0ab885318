// Runs plugins in a process of their own, so that a crash, an illegal address or an endless kernel costs one result.
//
// The work is a list of items, each tried by some contenders. When the worker dies, a new one starts at the same item,
// and is told who brought the last one down.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tools/workbench/io/json.hpp"

namespace gemmdock::bench {

struct Crash {
  size_t item = 0;
  std::string contender, cause;
};

struct Heartbeat;

// The worker's side.
class WorkerLink {
 public:
  using Send = std::function<void(const io::Json&)>;

  WorkerLink(Heartbeat& heartbeat, const std::vector<Crash>& crashes, Send send);

  // Whether an earlier worker has died, after sending whatever comes before the items.
  bool is_resumed() const { return !crashes_.empty(); }
  size_t first_item() const { return is_resumed() ? crashes_.back().item : 0; }
  void begin_item(size_t item);

  // Why the contender must sit out the current item.
  std::optional<std::string> crash(const std::string& contender) const;
  // Whether that is for its crashes on other items.
  bool has_given_up_on(const std::string& contender) const;

  // Between these two, the contender answers for a crash, and for taking longer than `seconds`.
  void enter(const std::string& contender, double seconds);
  void leave();

  void send(const io::Json& message) const { send_(message); }

 private:
  Heartbeat& heartbeat_;
  const std::vector<Crash>& crashes_;
  Send send_;
};

// Calls `receive` in this process for each message, and rethrows the worker's errors. With `isolate`, the worker is a
// fork, so this process must not have started CUDA or threads.
void supervise(bool isolate, const std::function<void(WorkerLink&)>& work, const WorkerLink::Send& receive);

}  // namespace gemmdock::bench
