#include "tools/workbench/bench/layout.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/verify/parallel.hpp"

namespace gemmdock::bench {
namespace {

constexpr int64_t kGuard = 4096, kAlignment = 1024;

int64_t extent_of(const verify::Matrix& view) {
  if (view.elements() == 0) return 0;
  return (view.rows - 1) * view.row_stride + (view.columns - 1) * view.column_stride + 1 +
         (view.batch - 1) * std::abs(view.batch_stride);
}

bool is_packed(const verify::Matrix& view) {
  const int64_t one = view.rows * view.columns;
  return extent_of(view.only(0)) == one && (view.batch == 1 || std::abs(view.batch_stride) == one);
}

}  // namespace

Layout lay_out(const verify::Workload& w, bool with_guards) {
  const gemmdock_call call = verify::call_of(w);
  const int64_t guard = with_guards ? kGuard : 0;
  const int64_t element = w.element_bytes();
  const std::array offsets{w.a.offset, w.b.offset, w.c.offset};
  Layout layout;
  const verify::Product product = verify::product_of(w);
  layout.operands[kA].view = w.right_side ? product.b : product.a;
  layout.operands[kB].view = w.right_side ? product.a : product.b;
  layout.operands[kC].view = product.c;
  const bool b_is_c = w.overwrites_an_input();
  const bool b_is_a = w.same_operand || (!core::has_b(w.routine) && !b_is_c);

  for (size_t i = 0; i < layout.operands.size(); ++i) {
    Operand& operand = layout.operands[i];
    Region& region = layout.regions[i];
    region.start = layout.size;
    if (w.one_array) {
      // A is the block left of C, and B the block above it.
      operand.region = kC;
      operand.first = guard + element * ((i == kB ? 0 : w.k) + (i == kA ? 0 : w.k * call.ldc));
      region.size = i == kC ? element * (w.k + w.n) * call.ldc + 2 * guard : 0;
    } else if ((b_is_a || b_is_c) && i == kB) {
      operand.region = kA;
      operand.first = layout.operands[kA].first + element * offsets[kB];
    } else {
      const int64_t lowest = guard + element * offsets[i];
      operand.region = i;
      operand.first = lowest + element * (operand.view.batch - 1) * std::max<int64_t>(0, -operand.view.batch_stride);
      region.size =
          lowest + element * (extent_of(operand.view) + (w.same_operand && i == kA ? offsets[kB] : 0)) + guard;
      region.packed_first = lowest;
      region.packed_last = lowest + (is_packed(operand.view) ? element * operand.view.elements() : 0);
    }
    layout.size += verify::ceil_div(region.size, kAlignment) * kAlignment;
  }
  if (b_is_c) layout.operands[kB] = layout.operands[kC];
  return layout;
}

}  // namespace gemmdock::bench
