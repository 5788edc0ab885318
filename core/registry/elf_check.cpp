#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <cstring>

#include "core/registry/library.hpp"
#include "core/support/descriptor.hpp"
#include "core/support/error.hpp"

namespace gemmdock::core {
namespace {

#if defined(__x86_64__)
constexpr Elf64_Half kMachine = EM_X86_64;
#elif defined(__aarch64__)
constexpr Elf64_Half kMachine = EM_AARCH64;
#else
constexpr Elf64_Half kMachine = EM_NONE;  // Left to the loader.
#endif

template <class Header>
bool read_at(const Descriptor& file, uint64_t offset, Header& header) {
  return ::pread(file.get(), &header, sizeof(header), static_cast<off_t>(offset)) == sizeof(header);
}

}  // namespace

void check_elf_file(const std::filesystem::path& file) {
  const Descriptor input(::open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status {};
  if (!input.is_open() || ::fstat(input.get(), &status) != 0)
    fail(GEMMDOCK_PLUGIN_ERROR, "cannot open: {}", errno_text());
  if (!S_ISREG(status.st_mode)) fail(GEMMDOCK_PLUGIN_ERROR, "not a regular file");
  const auto size = static_cast<uint64_t>(status.st_size);

  Elf64_Ehdr header{};
  const bool whole_header = read_at(input, 0, header);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
    fail(GEMMDOCK_PLUGIN_ERROR, "not a shared library: no ELF header");
  if (!whole_header) fail(GEMMDOCK_PLUGIN_ERROR, "truncated: the file ends inside its header");
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || (kMachine != EM_NONE && header.e_machine != kMachine)) {
    fail(GEMMDOCK_PLUGIN_ERROR, "built for another processor (ELF machine {}, not {})", header.e_machine, kMachine);
  }
  if (header.e_type != ET_DYN) fail(GEMMDOCK_PLUGIN_ERROR, "not a shared library (ELF type {})", header.e_type);

  for (uint64_t index = 0; index < header.e_phnum; ++index) {
    Elf64_Phdr segment{};
    if (!read_at(input, header.e_phoff + index * header.e_phentsize, segment) ||
        (segment.p_filesz > 0 && (segment.p_offset > size || segment.p_filesz > size - segment.p_offset))) {
      fail(GEMMDOCK_PLUGIN_ERROR, "truncated: segment {} lies past the file's {} bytes", index, size);
    }
  }
}

}  // namespace gemmdock::core
