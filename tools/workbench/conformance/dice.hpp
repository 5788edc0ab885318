// Random problems.
#pragma once

#include <cmath>
#include <initializer_list>

#include "core/verify/random.hpp"
#include "tools/workbench/problems/workload.hpp"

namespace gemmdock::conformance {

class Dice {
 public:
  explicit Dice(verify::Random random) : random_(random) {}

  int64_t from(int64_t least, int64_t most) { return least + random_.below(thrown_++, most - least + 1); }
  bool one_in(int64_t count) { return from(1, count) == 1; }
  int64_t log_uniform(int64_t most) { return std::llround(std::pow(most, random_.fraction(thrown_++))); }

  template <class Value>
  Value among(std::initializer_list<Value> values) {
    return std::data(values)[from(0, static_cast<int64_t>(values.size()) - 1)];
  }

 private:
  verify::Random random_;
  int64_t thrown_ = 0;
};

// Pads and shifts the matrices.
void throw_storage(Dice& dice, verify::Workload& workload);

}  // namespace gemmdock::conformance
