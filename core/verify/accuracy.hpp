// What each accuracy class allows. Every bound of the validator and the workbench comes from this table.
#pragma once

#include <gemmdock/plugin.h>

#include <array>
#include <bit>

namespace gemmdock::verify {

constexpr double kUnitRoundoff = 0x1p-24;
constexpr int kFixedRoundings = 32;  // Allowed beside those of the sum: for alpha, beta and splitting the inputs.

struct AccuracyClass {
  double input_error = 0;  // Relative, of one product.
  double roundings_per_term = 1;
  double underflow = 0x1p-149;  // Absolute, of one product.
  double tensor_passes = 0;     // The FP16 tensor rate over the class's peak rate; 0 if it cannot use tensor cores.
  // On ordinary data, errors stay within this multiple of the vendor's, or else within the floors, in kUnitRoundoff.
  double times_vendor = 0, normwise_floor = 0, worst_floor = 0;
  double backward_floor = 0;  // The same for the backward error of a solve, on any triangle.
};

// In the order of the GEMMDOCK_CLASS_* bits: strict, fp32, tf32.
inline constexpr std::array kAccuracyClasses{
    AccuracyClass{},
    AccuracyClass{.tensor_passes = 3, .times_vendor = 2, .normwise_floor = 8, .worst_floor = 32, .backward_floor = 8},
    // May cut each input to 11 bits, cut its sums, and flush subnormal products.
    AccuracyClass{.input_error = 0x1p-9 + 0x1p-20, .roundings_per_term = 2, .underflow = 0x1p-126, .tensor_passes = 2}};

constexpr const AccuracyClass& accuracy_of(uint32_t class_bit) {
  return kAccuracyClasses.at(std::countr_zero(class_bit));
}

}  // namespace gemmdock::verify
