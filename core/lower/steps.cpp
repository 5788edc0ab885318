#include "core/lower/steps.hpp"

#include <algorithm>
#include <cmath>

#include "core/support/text.hpp"

namespace gemmdock::core::lower {
namespace {

constexpr int64_t kMatrixAlignment = 1024;

// Whole sectors, unless that would add much.
int64_t leading_for(int64_t rows) { return plugin::round_up(rows, rows < 64 ? 4 : 8); }

float* address_of(const Matrix& matrix) {
  return reinterpret_cast<float*>(reinterpret_cast<uintptr_t>(matrix.data) + matrix.offset * sizeof(float));
}

Canonical canonical_of(const Product& product, gemmdock_counters* counters) {
  const auto& [m, n, k, batch] = product.shape;
  gemmdock_call call{};
  call.transpose_a = product.a.is_transposed ? GEMMDOCK_TRANSPOSE : GEMMDOCK_NO_TRANSPOSE;
  call.transpose_b = product.b.is_transposed ? GEMMDOCK_TRANSPOSE : GEMMDOCK_NO_TRANSPOSE;
  call.m = m, call.n = n, call.k = k, call.batch = batch;
  call.a = address_of(product.a), call.lda = product.a.leading, call.stride_a = product.a.stride;
  call.b = address_of(product.b), call.ldb = product.b.leading, call.stride_b = product.b.stride;
  call.c = address_of(product.c), call.ldc = product.c.leading, call.stride_c = product.c.stride;
  call.alpha = product.alpha.real, call.beta = product.beta.real;
  call.recomputed_elements = reinterpret_cast<uint64_t*>(counters);
  return canonicalize_shape(call);
}

// A query sees neither pointers nor data. The variants that gain most by structure are those that pack both operands
// for tensor cores, whole or in large panels, which shows in their workspace, and only Hopper's skip zeros. They save
// on arithmetic alone, and are slow to write the mirrored half of X X^T, which a long k hides.
double seconds_of(const ProductChoice& choice, const Canonical& call, bool is_half_work,
                  const gemmdock_device& device) {
  constexpr double kFixedSeconds = 20e-6, kSavedShare = 0.44, kTensorShare = 0.25, kMirrorShare = 0.45,
                   kHidingDepth = 1024, kLargePanelBytes = 100e6;
  const auto [m, n, k] = std::array{double(call.problem.m), double(call.problem.n), double(call.problem.k)};
  const bool looks_for_structure = device.fp16_tensor_flops > 0 &&
                                   double(choice.workspace_bytes) >= std::min(4 * (m + n) * k, kLargePanelBytes) &&
                                   (choice.variant->traits.accuracy_classes & GEMMDOCK_CLASS_STRICT) == 0;
  const bool is_mirrored = call.operands.a == call.operands.b;
  if (!is_half_work || !looks_for_structure || (!is_mirrored && device.compute_capability != 90)) return choice.seconds;
  const double arithmetic = 2 * m * n * k / (kTensorShare * device.fp16_tensor_flops);
  const double mirroring = is_mirrored ? 4 * m * n / (kMirrorShare * device.memory_bytes_per_second) : 0;
  return choice.seconds - kSavedShare * std::clamp(choice.seconds - kFixedSeconds, 0.0, arithmetic) +
         mirroring / (1 + k / kHidingDepth);
}

}  // namespace

// A product packs the host's copy once more, and its other operand, so it is left twice as much.
Steps::Steps(const Place& place, gemmdock_counters* counters, Planner& planner)
    : place_(place),
      counters_(counters),
      planner_(planner),
      product_device_(place.device),
      largest_block_(place.largest_block > 0 ? place.largest_block : INT64_MAX),
      budget_bytes_(static_cast<int64_t>(std::min(place.device.workspace_cap / 3, uint64_t{3} << 29U))) {
  product_device_.workspace_cap -= budget_bytes_;
}

double Steps::bytes_of(const Extent& extent, bool is_complex) {
  const double bytes =
      double(leading_for(extent.rows)) * double(extent.columns) * double(extent.batch) * (is_complex ? 8 : 4);
  return std::ceil(bytes / kMatrixAlignment) * kMatrixAlignment;
}

Matrix Steps::make(const Extent& extent, bool is_complex) {
  const double bytes = bytes_of(extent, is_complex);
  if (bytes > free_bytes()) fail_for_room();
  const int64_t leading = leading_for(extent.rows);
  const Matrix matrix{.data = reinterpret_cast<float*>(reinterpret_cast<uintptr_t>(place_.workspace) + used_bytes_),
                      .leading = leading,
                      .stride = extent.batch > 1 ? leading * extent.columns : 0,
                      .is_complex = is_complex};
  used_bytes_ += static_cast<int64_t>(bytes);
  totals_.own_bytes = std::max<uint64_t>(totals_.own_bytes, used_bytes_);
  return matrix;
}

int64_t Steps::half_of(int64_t side) const {
  int64_t multiple = side >= 2048 ? 256 : 128;
  while (multiple >= side && multiple > 16) multiple /= 2;
  return std::min(side, plugin::round_up((side + 1) / 2, std::min(multiple, largest_block_)));
}

void Steps::fail_for_room() const {
  fail(GEMMDOCK_NOT_SUPPORTED, "a workspace cap of {} is too low to make products of this routine",
       format_bytes(place_.device.workspace_cap));
}

void Steps::count(double seconds) {
  constexpr int64_t kMostSteps = 1 << 15;
  if (++totals_.steps > kMostSteps) fail_for_room();
  totals_.seconds += seconds;
}

void Steps::add(const Product& product) {
  const Canonical call = canonical_of(product, counters_);
  const ProductChoice choice = planner_.choose(call.problem, product_device_);
  const double seconds = seconds_of(choice, call, product.is_half_work, product_device_);
  count(seconds);
  totals_.product_bytes = std::max(totals_.product_bytes, choice.workspace_bytes);
  totals_.uses_baseline = totals_.uses_baseline || choice.variant->is_baseline();
  if (const double flops = plugin::flops(call.problem); flops > totals_.largest_flops) {
    totals_.largest_flops = flops;
    totals_.variant = choice.variant;
  }
  if (trials_ == 0) planner_.add(call, product_device_, seconds);
}

void Steps::add(const HostStep& step) {
  const double seconds = lower::seconds_of(step, place_.device);
  count(seconds);
  if (trials_ == 0) planner_.add(step, seconds);
}

}  // namespace gemmdock::core::lower
