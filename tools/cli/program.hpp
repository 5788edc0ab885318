// Starts a user's program. Both ways throw GEMMDOCK_INVALID_ARGUMENT if it cannot be run.
#pragma once

#include <string>
#include <vector>

namespace gemmdock::cli {

[[noreturn]] void become_program(std::vector<std::string> words);

// Runs it as a child, passes on the signals that are sent to this process, and returns its status from waitpid().
// Those signals stay blocked.
int wait_for_program(std::vector<std::string> words);

// Ends this process as the program ended: with its exit status, or by its signal.
[[noreturn]] void end_like_program(int wait_status);

}  // namespace gemmdock::cli
