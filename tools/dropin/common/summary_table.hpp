// What `gemmdock exec --summary` learns of a program. It lies in a file that all of the program's processes map, so it
// is whole however they end. It starts as zeros, and nobody locks it.
#pragma once

#include <array>
#include <atomic>

#include "core/problem/key.hpp"

namespace gemmdock::dropin {

constexpr const char* kSummaryVariable = "GEMMDOCK_SUMMARY_FILE";

// Reasons for forwarding on which the summary has advice.
constexpr const char* kNotFp32 = "not FP32";
constexpr const char* kTf32Asked = "TF32 was asked for";
constexpr const char* kNoGain = "no gain expected";
constexpr const char* kNoKernel = "no kernel can load";

// The calls of one shape that had one outcome.
struct SummaryRow {
  std::atomic<uint64_t> hash;  // Whoever sets it fills the plain fields, and then sets `is_filled`.
  std::atomic<uint64_t> calls;
  std::atomic<double> shapeless_flops;
  std::atomic<bool> is_filled;
  bool is_for_cublas;
  bool is_shapeless;  // It gathers the shapes for which there was no room.
  core::ProblemKey problem;
  double estimated_seconds;
  std::array<char, 64> served_by;
  std::array<char, 48> reason;  // Empty if gemmdock served them.

  std::atomic<uint64_t> samples, sampled_recomputed_elements;
  std::array<std::atomic<float>, 7> latest_seconds;
};

struct SummaryTable {
  static constexpr uint64_t kMagic = 0x31'79'72'61'6d'6d'75'73;  // "summary1"

  uint64_t magic;
  std::atomic<uint64_t> peak_workspace_bytes;
  // Of the first GPU used, by the driver's numbers, so that the reader need not start CUDA.
  std::atomic<bool> has_gpu;
  std::array<char, 256> gpu_name;
  std::array<int, 128> gpu_attributes;
  std::array<SummaryRow, 16384> rows;
  std::array<SummaryRow, 256> shapeless_rows;
};

}  // namespace gemmdock::dropin
