// Holds the elements of a result to their bounds.
#pragma once

#include <string>
#include <vector>

#include "core/verify/real_product.hpp"
#include "core/verify/reference.hpp"

namespace gemmdock::verify {

// Fills C before a call with beta = 0, and all padding. A signalling NaN, so that any arithmetic on it changes it.
constexpr uint32_t kPoison = 0x7fa5a5a5;

// An element, or each part of a complex one, may be off by relative x (|alpha||A||B| + |beta||C|) + absolute. For a
// solve, A X / alpha may differ from C by relative x (|A||X| / |alpha| + |C|) + absolute.
struct Tolerance {
  double relative = 0, absolute = 0;
};

// For a solve, `value` is that of A X / alpha.
struct WrongElement {
  int64_t matrix = 0, row = 0, column = 0;
  float value = 0;
  double expected = 0;
  bool is_imaginary = false;
};

// Each part of a complex element counts by itself.
struct Verdict {
  int64_t checked = 0, wrong = 0;
  int64_t unwritten = 0, not_finite = 0, zeroed = 0, not_real = 0;  // Among the wrong ones.
  WrongElement first;
  std::string where;  // "the last row, every 32nd column from 31". Only from a check of the whole.
  // Over the checked elements that are finite. For a solve, both are backward errors.
  double normwise_error = 0;
  double worst_error = 0;  // In units of kUnitRoundoff x what Tolerance::relative multiplies.

  bool right() const { return wrong == 0; }
};

// What has been seen of a result. Its worst error is not yet in units of kUnitRoundoff.
struct Tally {
  Verdict verdict;
  double squared_error = 0, squared_size = 0;

  void add_wrong(const WrongElement& element);
  void merge(const Tally& other);
};

// The lines that hold a wrong element.
struct Marks {
  std::vector<uint8_t> rows, columns, matrices;
};

// The panel has both rows of each complex element.
void compare_panel(const Panel& panel, const RealProduct& product, const Matrix& result, Tolerance tolerance,
                   Tally& total, Marks& marks);

}  // namespace gemmdock::verify
