// A problem's key as the fields of a tuning record or a saved result.
#pragma once

#include <nlohmann/json.hpp>

#include "core/problem/key.hpp"

namespace gemmdock::core {

inline void to_json(nlohmann::ordered_json& json, const ProblemKey& key) {
  json = {{"m", key.m}, {"n", key.n}, {"k", key.k}, {"batch", key.batch}};
  json["transa"] = kTransposeNames.at(key.transpose_a);
  json["transb"] = kTransposeNames.at(key.transpose_b);
  if (key.routine != GEMMDOCK_ROUTINE_GEMM) json["routine"] = kRoutineNames.at(key.routine);
  if (key.type != GEMMDOCK_TYPE_FLOAT32) json["type"] = kTypeNames.at(key.type);
  if (key.structure != GEMMDOCK_STRUCTURE_FULL) json["uplo"] = kStructureNames.at(key.structure);
  if (has_side(key.routine)) json["side"] = kSideNames.at(key.right_side ? 1 : 0);
  if (has_triangular_a(key.routine)) json["diag"] = kDiagonalNames.at(key.unit_diagonal ? 1 : 0);
}

}  // namespace gemmdock::core
