#include "tools/dropin/common/summary.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <cstdlib>

#include "core/support/descriptor.hpp"
#include "core/support/hash.hpp"

namespace gemmdock::dropin {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;

// By the hash alone, since a row that another process has just claimed has nothing else yet.
template <size_t kRows>
SummaryRow* find_or_claim(std::array<SummaryRow, kRows>& rows, uint64_t hash, const CountedCall& call,
                          bool is_shapeless) {
  constexpr size_t kMostProbes = 16;
  const uint64_t mark = hash | 1U;
  for (size_t probe = 0; probe < kMostProbes; ++probe) {
    SummaryRow& row = rows[((hash >> 1U) + probe) % kRows];
    uint64_t found = row.hash.load(kRelaxed);
    if (found == 0 && row.hash.compare_exchange_strong(found, mark)) {
      row.is_for_cublas = call.is_for_cublas;
      row.is_shapeless = is_shapeless;
      row.problem = call.problem;
      row.estimated_seconds = call.estimated_seconds;
      call.served_by.copy(row.served_by.data(), row.served_by.size() - 1);
      call.reason.copy(row.reason.data(), row.reason.size() - 1);
      row.is_filled = true;
      return &row;
    }
    if (found == mark) return &row;
  }
  return nullptr;
}

}  // namespace

SummaryTable* map_summary() noexcept {
  const char* path = std::getenv(kSummaryVariable);
  if (path == nullptr) return nullptr;
  const core::Descriptor file(::open(path, O_RDWR | O_CLOEXEC));
  uint64_t magic = 0;
  if (::lseek(file.get(), 0, SEEK_END) != sizeof(SummaryTable) || ::pread(file.get(), &magic, sizeof(magic), 0) < 0 ||
      magic != SummaryTable::kMagic) {
    return nullptr;
  }
  void* memory = ::mmap(nullptr, sizeof(SummaryTable), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  return memory != MAP_FAILED ? static_cast<SummaryTable*>(memory) : nullptr;
}

SummaryRow* count_call(SummaryTable& table, const CountedCall& call) noexcept {
  const core::ProblemKey& problem = call.problem;
  if (std::min({problem.m, problem.n, problem.k, problem.batch}) < 1) return nullptr;
  for (uint64_t peak = table.peak_workspace_bytes.load(kRelaxed); peak < call.workspace_bytes;) {
    if (table.peak_workspace_bytes.compare_exchange_weak(peak, call.workspace_bytes)) break;
  }
  const uint64_t outcome = core::hash_bytes(
      std::array{core::hash_text(call.served_by), core::hash_text(call.reason), uint64_t{call.is_for_cublas}});
  SummaryRow* row = find_or_claim(table.rows, core::mix(outcome ^ core::hash_bytes(problem)), call, false);
  if (row == nullptr) {
    row = find_or_claim(table.shapeless_rows, outcome, call, true);
    if (row == nullptr) return nullptr;
    row->shapeless_flops.fetch_add(flops_of(problem), kRelaxed);
  }
  row->calls.fetch_add(1, kRelaxed);
  return row;
}

}  // namespace gemmdock::dropin
