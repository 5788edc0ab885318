#include <fmt/core.h>

#include <array>

#include "tools/workbench/conformance/cases.hpp"
#include "tools/workbench/conformance/dice.hpp"
#include "tools/workbench/problems/families.hpp"

namespace gemmdock::conformance {
namespace {

using verify::Workload;

constexpr std::array kRoutines{"cgemm", "ssyrk", "ssyrkx", "ssyr2k", "cherk", "ssymm", "strmm", "strsm", "ctrsm"};

// Every side, triangle, transpose and diagonal that the routine has.
std::vector<Workload> forms_of(const char* routine) {
  Workload base;
  set_field(base, "routine", routine);
  std::vector<Workload> forms{base};
  const auto vary = [&](bool has_key, const char* key, const std::vector<const char*>& others) {
    const size_t count = has_key ? forms.size() : 0;
    for (size_t i = 0; i < count * others.size(); ++i) {
      forms.push_back(forms[i % count]);
      set_field(forms.back(), key, others[i / count]);
    }
  };
  const bool is_gemm = base.routine == GEMMDOCK_GEMM;
  vary(base.routine != GEMMDOCK_SYMM, "transa",
       base.is_complex() && base.routine != GEMMDOCK_HERK ? std::vector{"T", "C"} : std::vector{"C"});
  vary(is_gemm, "transb", {"T", "C"});
  vary(!is_gemm, "uplo", {"upper"});
  vary(core::has_side(base.routine), "side", {"right"});
  vary(core::has_triangular_a(base.routine), "diag", {"unit"});
  return forms;
}

// `order` is that of the square matrix, and `other` the size that is left.
Workload sized(Workload w, int64_t order, int64_t other) {
  w.m = w.right_side ? other : order;
  w.n = core::has_side(w.routine) && !w.right_side ? other : order;
  w.k = other;
  if (w.routine == GEMMDOCK_GEMM) w.n = (order + other) / 2;
  return fit_to_routine(w);
}

// Keeps as much of the scalars as the routine has.
Workload scaled(Workload w, verify::Scalar alpha, verify::Scalar beta) {
  const bool is_complex = w.is_complex() && w.routine != GEMMDOCK_HERK;
  w.alpha = is_complex ? alpha : alpha.real();
  if (!core::has_triangular_a(w.routine)) w.beta = is_complex ? beta : beta.real();
  return w;
}

class RoutineSuiteBuilder {
 public:
  explicit RoutineSuiteBuilder(const SuiteOptions& options)
      : options_(options), full_(!options.quick), dice_(verify::Random(options.seed).fork(-1)) {}

  std::vector<Case> build() {
    for (const char* routine : kRoutines) {
      forms_ = forms_of(routine);
      add_forms();
      add_edges();
      add_families();
      add_random();
      if (forms_.front().routine == GEMMDOCK_TRSM) add_triangles();
      if (full_) add_large();
    }
    return std::move(cases_);
  }

 private:
  void add(Workload w, std::string_view data, Method method = Method::kValidate) {
    w.data = data;
    w.seed += options_.seed;
    const char* const group =
        w.routine == GEMMDOCK_GEMM ? "complex" : (w.routine == GEMMDOCK_TRSM ? "solves" : "routines");
    cases_.push_back({group, settle(w), method});
  }

  Workload any_form() { return forms_[dice_.from(0, std::ssize(forms_) - 1)]; }
  Workload ordinary() { return sized(any_form(), full_ ? 300 : 140, 40); }

  void add_forms() {
    for (size_t i = 0; i < forms_.size(); ++i) {
      const Workload w = sized(forms_[i], full_ ? 291 : 135, full_ ? 67 : 19);
      add(i % 3 == 0 ? w : scaled(w, {0.7F, -0.4F}, {-1.3F, 0.6F}), "normal", Method::kProbe);
      if (w.routine != GEMMDOCK_TRMM) continue;
      Workload in_place = w;
      in_place.in_place = true;
      add(in_place, "integers");
    }
  }

  void add_edges() {
    add(sized(any_form(), 1, 1), "normal", Method::kProbe);
    add(scaled(sized(any_form(), 33, 0), 1, 2), "normal");
    add(scaled(ordinary(), 0, {2, 1}), "non_finite");
    add(scaled(ordinary(), 0, 0), "non_finite");
    add(scaled(sized(any_form(), 200, 136), 1, 1), "normal", Method::kRepeat);
    if (forms_.front().is_complex()) add(ordinary(), "nearly_real");
    if (!options_.on_gpu) return;
    for (const auto& [alpha, beta, data] : {std::tuple(0.0F, 2.0F, "non_finite"), {2.0F, 0.0F, "integers"}}) {
      Workload w = scaled(ordinary(), alpha, beta);
      w.device_scalars = true;
      add(w, data);
    }
    add(scaled(ordinary(), 1, 1), "integers", Method::kCapture);
  }

  void add_families() {
    for (const verify::Family& family : verify::families()) {
      const bool is_hard = family.kind == verify::FamilyKind::kHard;
      if (dice_.one_in((is_hard ? 1 : 3) * (full_ ? 1 : 6)))
        add(scaled(ordinary(), {-0.75F, 0.25F}, 0.5F), family.name);
    }
  }

  void add_random() {
    const int64_t all = options_.random_cases >= 0 ? options_.random_cases : (full_ ? 100 : 18);
    for (int64_t i = 0; i < all / std::ssize(kRoutines); ++i) {
      const int64_t order = dice_.log_uniform(full_ ? 700 : 200), other = dice_.log_uniform(full_ ? 400 : 60);
      const verify::Scalar alpha = dice_.among<verify::Scalar>({1, -1, {0.7F, 2}, 1e-3F});
      const verify::Scalar beta = dice_.among<verify::Scalar>({0, 1, {-1.3F, 0.5F}, {0, 1}});
      Workload w = scaled(sized(any_form(), order, other), alpha, beta);
      if (w.routine == GEMMDOCK_GEMM) w.batch = dice_.among({1, 2, 5});
      w.row_major = dice_.one_in(2);
      w.device_scalars = options_.on_gpu && dice_.one_in(6);
      throw_storage(dice_, w);
      if (!core::has_b(w.routine)) w.b = {};
      add(w, "normal", Method::kProbe);
    }
  }

  void add_triangles() {
    for (const char* data : {"normal", "ill_conditioned", "graded"}) {
      for (const int order : full_ ? std::vector{48, 255, 333, options_.on_gpu ? 2100 : 700} : std::vector{200}) {
        Workload w = sized(any_form(), order, 64);
        w.unit_diagonal = order % 2 == 1;
        add(w, data, Method::kPromise);
      }
    }
    for (const int order : {1, 40, full_ ? 600 : 150}) {
      Workload w = sized(any_form(), order, 24);
      w.unit_diagonal = false;
      add(w, "singular");
    }
  }

  // Past the largest block that the host works in.
  void add_large() {
    add(scaled(sized(any_form(), 1100, 130), -1, 1), "normal", Method::kProbe);
    if (options_.on_gpu) add(sized(any_form(), 4200, 1030), "integers");
  }

  SuiteOptions options_;
  bool full_;
  Dice dice_;
  std::vector<Workload> forms_;
  std::vector<Case> cases_;
};

}  // namespace

std::vector<Case> make_routine_cases(const SuiteOptions& options) { return RoutineSuiteBuilder(options).build(); }

}  // namespace gemmdock::conformance
