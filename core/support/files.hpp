#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace gemmdock::core {

// Throws GEMMDOCK_INVALID_CONFIG if the file is missing, unreadable or larger than `max_bytes`.
std::string read_file(const std::filesystem::path& path, uint64_t max_bytes);

// Readers see the old content or the new, whatever happens to this process. Throws GEMMDOCK_SYSTEM_ERROR.
void write_file_atomically(const std::filesystem::path& path, std::string_view content);

// The same for content that comes in pieces. If `produce` throws, nothing changes.
using WriteBytes = std::function<void(std::string_view)>;
void write_file_atomically(const std::filesystem::path& path, const std::function<void(const WriteBytes&)>& produce);

// Runs `action` while holding an exclusive lock on `lock_path`, which is made if missing. Binds threads and processes.
void with_file_lock(const std::filesystem::path& lock_path, const std::function<void()>& action);

// The absolute path of the library or program that holds this code.
std::filesystem::path own_binary();

}  // namespace gemmdock::core
