// What the factorisations share. They and their gradients work in float64 on the host, whatever the
// dtype and device of their arguments.
#pragma once

#include "array/families/factorize.h"
#include "autograd/composite.h"
#include "dispatch/op.h"

namespace tn {

using Method = family::Factorize::Method;

// Runs `composite` on float64 copies on the host, and brings its results back to the first input's
// device. They take the inputs' common dtype, or float32 if that is not floating.
std::vector<Value> on_host(std::initializer_list<Value> inputs, const Composite& composite);

void check_matrices(const char* name, const Tensor& x);
void check_square(const char* name, const Tensor& x);

inline int64_t row_count(const Tensor& x) { return x.shape[x.rank() - 2]; }
// The axes before the last two.
Dims batch_shape(const Tensor& x);
// Room for a result of that shape for each of the matrices.
Tensor result_for(const Tensor& matrices, const Dims& shape, DType dtype = DType::kFloat64);

// Refuses the first matrix that is marked in `failed`.
void check_none_failed(const Tensor& failed, const char* name, const char* complaint);

// The symmetric matrices that have x's lower triangles.
Value from_lower_triangle(const Value& x);

// The solution of a x = b, for float64 matrices on the host with the same leading axes. A singular
// matrix gives results that are not finite, and is marked in `failed` if that is given.
Value solve_on_host(const Value& a, const Value& b, const Tensor& failed = {});

// The eigenvalues of symmetric matrices, in ascending order, on any device.
Value eigenvalues(const Value& x);

}  // namespace tn
