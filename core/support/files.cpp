#include "core/support/files.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <array>
#include <atomic>

#include "core/support/descriptor.hpp"
#include "core/support/error.hpp"
#include "core/support/text.hpp"

namespace gemmdock::core {
namespace {

constexpr mode_t kReadWrite = 0666;

std::filesystem::path locate_own_binary() noexcept {
  Dl_info info{};
  link_map* map = nullptr;
  const bool found =
      dladdr1(reinterpret_cast<void*>(&own_binary), &info, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP) != 0;
  std::error_code ignored;
  return std::filesystem::canonical(found && *map->l_name != '\0' ? map->l_name : "/proc/self/exe", ignored);
}

// The loader may know the library by a relative path, so it is resolved before the program can change its folder.
[[gnu::constructor]] void remember_own_binary() { own_binary(); }

}  // namespace

std::string read_file(const std::filesystem::path& path, uint64_t max_bytes) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open()) fail(GEMMDOCK_INVALID_CONFIG, "{}: cannot open: {}", path.string(), errno_text());
  std::string content;
  std::array<char, 16384> block{};
  while (const ssize_t count = ::read(file.get(), block.data(), block.size())) {
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail(GEMMDOCK_INVALID_CONFIG, "{}: cannot read: {}", path.string(), errno_text());
    content.append(block.data(), static_cast<size_t>(count));
    if (content.size() > max_bytes) {
      fail(GEMMDOCK_INVALID_CONFIG, "{}: larger than the limit of {}", path.string(), format_bytes(max_bytes));
    }
  }
  return content;
}

void write_file_atomically(const std::filesystem::path& path, const std::function<void(const WriteBytes&)>& produce) {
  static std::atomic<unsigned> serial{0};
  std::error_code missing;
  const std::filesystem::path resolved = std::filesystem::canonical(path, missing);  // Keeps a symbolic link.
  const std::filesystem::path target = missing ? std::filesystem::absolute(path) : resolved;
  const std::string temporary = fmt::format("{}.{}-{}.partial", target.string(), ::getpid(), serial++);
  const auto check = [&](bool succeeded) {
    if (!succeeded) fail(GEMMDOCK_SYSTEM_ERROR, "{}: cannot write: {}", path.string(), errno_text());
  };

  // Where the file system allows, the file has no name until it is whole, so that even a kill leaves nothing behind.
  const bool can_link = ::access("/proc/self/fd", X_OK) == 0;
  const int nameless =
      can_link ? ::open(target.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, kReadWrite) : -1;
  const Descriptor file(
      nameless >= 0 ? nameless
                    : ::open(temporary.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, kReadWrite));
  check(file.is_open());
  try {
    if (struct stat old{}; ::stat(target.c_str(), &old) == 0) ::fchmod(file.get(), old.st_mode);
    produce([&](std::string_view bytes) { check(file.write_all(bytes)); });
    check(::fsync(file.get()) == 0);
    if (nameless >= 0) {
      ::unlink(temporary.c_str());
      const std::string handle = fmt::format("/proc/self/fd/{}", nameless);
      check(::linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, temporary.c_str(), AT_SYMLINK_FOLLOW) == 0);
    }
    check(::rename(temporary.c_str(), target.c_str()) == 0);
  } catch (...) {
    ::unlink(temporary.c_str());
    throw;
  }
}

void write_file_atomically(const std::filesystem::path& path, std::string_view content) {
  write_file_atomically(path, [&](const WriteBytes& write) { write(content); });
}

void with_file_lock(const std::filesystem::path& lock_path, const std::function<void()>& action) {
  const Descriptor file(::open(lock_path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, kReadWrite));
  while (!file.is_open() || ::flock(file.get(), LOCK_EX) != 0) {
    if (!file.is_open() || errno != EINTR) {
      fail(GEMMDOCK_SYSTEM_ERROR, "{}: cannot lock: {}", lock_path.string(), errno_text());
    }
  }
  action();
}

std::filesystem::path own_binary() {
  static const auto* const path = new std::filesystem::path(locate_own_binary());  // Outlives static destructors.
  return *path;
}

}  // namespace gemmdock::core
