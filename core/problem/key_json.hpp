// A problem's key as the fields of a tuning record or a saved result.
#pragma once

#include <array>
#include <nlohmann/json.hpp>

#include "core/problem/key.hpp"

namespace gemmdock::core {

// By GEMMDOCK_TYPE_* and GEMMDOCK_STRUCTURE_*.
inline constexpr std::array kTypeNames{"float32", "complex64"};
inline constexpr std::array kStructureNames{"full", "lower", "upper"};

inline void to_json(nlohmann::ordered_json& json, const ProblemKey& key) {
  json = {{"m", key.m}, {"n", key.n}, {"k", key.k}, {"batch", key.batch}};
  json["transa"] = key.transpose_a ? "T" : "N";
  json["transb"] = key.transpose_b ? "T" : "N";
  if (key.type != GEMMDOCK_TYPE_FLOAT32) json["type"] = kTypeNames.at(key.type);
  if (key.structure != GEMMDOCK_STRUCTURE_FULL) json["uplo"] = kStructureNames.at(key.structure);
}

}  // namespace gemmdock::core
