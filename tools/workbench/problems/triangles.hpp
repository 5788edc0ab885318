// Data for solves. A random triangle's inverse grows exponentially with its order, so these are built with care.
#pragma once

#include "tools/workbench/problems/families.hpp"
#include "tools/workbench/problems/line.hpp"

namespace gemmdock::verify {

// The families of FamilyKind::kTriangle. As their B, the first two make a solution.
void ill_conditioned(const Line& line);
void graded(const Line& line);
void singular(const Line& line);

// The triangle is `a`. Any other family's A is made diagonally dominant, and its B is the right-hand side.
void generate_solve(const Family& family, const Product& solve, const Line& model_a, const Line& model_b);

}  // namespace gemmdock::verify
