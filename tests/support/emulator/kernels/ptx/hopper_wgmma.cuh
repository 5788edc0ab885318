// Stands in for the header of the same name. Its tensor core decodes descriptors and swizzles, and rounds to nearest.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "tests/support/emulator/cuda_fp16.h"
#include "tests/support/emulator/kernels/ptx/hopper_barrier.cuh"
#include "tests/support/emulator/warp_words.hpp"

namespace gemmdock::kernels::ptx {

template <int Registers>
void release_registers() {}
template <int Registers>
void claim_registers() {}
template <class Value, int Count>
void pin(Value (&/*values*/)[Count]) {}

template <int Count, class Issue>
void start_multiplies(float (&/*sums*/)[Count], Issue issue) {
  issue();
}

// A warp's lanes leave together, so one of them can speak for all.
template <int Later = 0, int Count>
void finish_multiplies(float (&/*sums*/)[Count]) {
  shim::sync_warp();
}

// The 32 bytes of a line that one multiply reads.
template <class Element>
std::array<Element, 32 / sizeof(Element)> read_line(const std::byte* window, uint64_t descriptor, uint32_t line) {
  const auto first =
      static_cast<uint32_t>((descriptor & 0x3FFF) * 16 + line / 8 * (descriptor >> 32 & 0x3FFF) * 16 + line % 8 * 128);
  std::array<Element, 32 / sizeof(Element)> values{};
  for (uint32_t piece = 0; piece < 2; ++piece) {
    const uint32_t address = first + 16 * piece;
    std::memcpy(&values[piece * values.size() / 2], window + (address ^ (address >> 7 & 7) << 4), 16);
  }
  return values;
}

template <int Count, size_t Depth, class ColumnOf>
void multiply_rows(float (&sums)[Count], const std::array<std::array<float, Depth>, 2>& rows, ColumnOf column_of,
                   bool accumulate) {
  for (uint32_t i = 0; i < Count / 2; ++i) {
    const std::array<float, Depth> column = column_of(i / 2 * 8 + threadIdx.x % 4 * 2 + i % 2);
    for (uint32_t s = 0; s < 2; ++s) {
      float& sum = sums[i / 2 * 4 + 2 * s + i % 2];
      double total = accumulate ? sum : 0;
      for (size_t p = 0; p < Depth; ++p) total += double{rows[s][p]} * column[p];
      sum = static_cast<float>(total);
    }
  }
}

inline std::array<float, 16> floats_of(const std::array<uint16_t, 16>& halves) {
  static const auto floats_of_halves = [] {
    std::array<float, 65536> table{};
    for (uint32_t bits = 0; bits < table.size(); ++bits) table[bits] = from_half(bits);
    return table;
  }();
  std::array<float, 16> values{};
  for (size_t p = 0; p < values.size(); ++p) values[p] = floats_of_halves[halves[p]];
  return values;
}

inline auto fp16_lines_of(uint64_t descriptor) {
  return [descriptor, window = shared_bytes_at(0)](uint32_t line) {
    return floats_of(read_line<uint16_t>(window, descriptor, line));
  };
}

inline void multiply_fp16(float (&sums)[64], uint64_t a, uint64_t b, bool accumulate) {
  const uint32_t row = threadIdx.x % 128 / 32 * 16 + threadIdx.x % 32 / 4;
  multiply_rows(sums, std::array{fp16_lines_of(a)(row), fp16_lines_of(a)(row + 8)}, fp16_lines_of(b), accumulate);
}

template <int Count>
void multiply_fp16(float (&sums)[Count], const uint32_t (&a)[4], uint64_t b, bool accumulate) {
  const auto lanes = from_all_lanes(std::array{a[0], a[1], a[2], a[3]});
  std::array<std::array<uint16_t, 16>, 2> rows{};
  for (uint32_t i = 0; i < 32; ++i) {
    rows[i / 16][i % 16] = lanes[threadIdx.x % 32 / 4 * 4 + i / 2 % 4][i / 16 + i % 16 / 8 * 2] >> i % 2 * 16;
  }
  multiply_rows(sums, std::array{floats_of(rows[0]), floats_of(rows[1])}, fp16_lines_of(b), accumulate);
}

template <int Count>
void multiply_tf32(float (&sums)[Count], const float (&a)[4], uint64_t b, bool accumulate) {
  if (threadIdx.x == 0) ++shim::tf32_multiplies;
  const auto cut = [](float value) { return std::bit_cast<float>(std::bit_cast<uint32_t>(value) & ~0x1FFFU); };
  const auto lanes = from_all_lanes(std::array{a[0], a[1], a[2], a[3]});
  std::array<std::array<float, 8>, 2> rows{};
  for (uint32_t i = 0; i < 16; ++i)
    rows[i / 8][i % 8] = cut(lanes[threadIdx.x % 32 / 4 * 4 + i % 4][i / 8 + i % 8 / 4 * 2]);
  const auto column_of = [&, window = shared_bytes_at(0)](uint32_t line) {
    std::array<float, 8> values = read_line<float>(window, b, line);
    for (float& value : values) value = cut(value);
    return values;
  };
  multiply_rows(sums, rows, column_of, accumulate);
}

}  // namespace gemmdock::kernels::ptx
