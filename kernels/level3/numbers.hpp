// Real and complex arithmetic under the same names, for the GPU and the CPU alike.
#pragma once

#include <cmath>

#include "kernels/level3/arguments.hpp"

#ifdef __CUDACC__
#define GEMMDOCK_ANYWHERE __host__ __device__ __forceinline__
#define GEMMDOCK_COMPLEX_ALIGNMENT 8
#else
#define GEMMDOCK_ANYWHERE inline
#define GEMMDOCK_COMPLEX_ALIGNMENT 4
#endif

namespace gemmdock::kernels::level3 {

struct alignas(GEMMDOCK_COMPLEX_ALIGNMENT) Complex {
  float real, imaginary;
};

template <class Number>
constexpr bool kIsComplex = sizeof(Number) == sizeof(Complex);

template <class Number>
GEMMDOCK_ANYWHERE Number number(float real, [[maybe_unused]] float imaginary = 0) {
  if constexpr (kIsComplex<Number>) {
    return {real, imaginary};
  } else {
    return real;
  }
}

template <class Number>
GEMMDOCK_ANYWHERE Number value_of(const Scalar& scalar) {
  if (scalar.on_device == nullptr) return number<Number>(scalar.real, scalar.imaginary);
  return number<Number>(scalar.on_device[0], scalar.device_has_imaginary ? scalar.on_device[1] : 0);
}

GEMMDOCK_ANYWHERE Complex operator+(Complex a, Complex b) { return {a.real + b.real, a.imaginary + b.imaginary}; }
GEMMDOCK_ANYWHERE Complex operator-(Complex a, Complex b) { return {a.real - b.real, a.imaginary - b.imaginary}; }
GEMMDOCK_ANYWHERE Complex operator-(Complex a) { return {-a.real, -a.imaginary}; }
GEMMDOCK_ANYWHERE Complex operator*(Complex a, Complex b) {
  return {a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
}

// Written so that a compiler fuses each product with its sum.
GEMMDOCK_ANYWHERE float multiply_add(float a, float b, float c) { return a * b + c; }
GEMMDOCK_ANYWHERE Complex multiply_add(Complex a, Complex b, Complex c) {
  return {a.real * b.real + c.real - a.imaginary * b.imaginary,
          a.real * b.imaginary + c.imaginary + a.imaginary * b.real};
}

GEMMDOCK_ANYWHERE float conjugate(float a) { return a; }
GEMMDOCK_ANYWHERE Complex conjugate(Complex a) { return {a.real, -a.imaginary}; }

GEMMDOCK_ANYWHERE float real_part(float a) { return a; }
GEMMDOCK_ANYWHERE Complex real_part(Complex a) { return {a.real, 0}; }

GEMMDOCK_ANYWHERE bool is_zero(float a) { return a == 0; }
GEMMDOCK_ANYWHERE bool is_zero(Complex a) { return a.real == 0 && a.imaginary == 0; }

GEMMDOCK_ANYWHERE bool is_nan(float a) { return std::isnan(a); }
GEMMDOCK_ANYWHERE bool is_finite(float a) { return std::isfinite(a); }
GEMMDOCK_ANYWHERE bool is_finite(Complex a) { return is_finite(a.real) && is_finite(a.imaginary); }

// A real factor leaves the parts apart, so that an Inf in one does not make the other NaN.
GEMMDOCK_ANYWHERE float scaled(float factor, float a) { return factor * a; }
GEMMDOCK_ANYWHERE Complex scaled(Complex factor, Complex a) {
  return factor.imaginary == 0 ? Complex{factor.real * a.real, factor.real * a.imaginary} : factor * a;
}

// FP64 has the range for the square of any float.
GEMMDOCK_ANYWHERE float quotient(float a, float b) { return a / b; }
GEMMDOCK_ANYWHERE Complex quotient(Complex a, Complex b) {
  const double real = b.real, imaginary = b.imaginary;
  const double inverse_norm = 1 / (real * real + imaginary * imaginary);
  return {static_cast<float>((a.real * real + a.imaginary * imaginary) * inverse_norm),
          static_cast<float>((a.imaginary * real - a.real * imaginary) * inverse_norm)};
}

}  // namespace gemmdock::kernels::level3
