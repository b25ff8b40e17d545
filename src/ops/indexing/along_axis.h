// Ops that pick or store elements at indices along one axis.
#pragma once

#include <optional>

#include "dispatch/op.h"

namespace tn {

Value take(const Value& x, const Value& indices, std::optional<int64_t> axis = std::nullopt);

// A vector, seen as lying along one axis of the given rank.
Tensor along_axis(const Tensor& vector, int axis, int rank);

// Checks a caller's indices, as family::ResolveIndices says. `op` is a string literal.
Tensor resolve_indices(const Tensor& indices, int64_t lowest, int64_t size, const char* op);

// The functions below take resolved indices of x's rank, whose other axes broadcast.

Value gather_along(const Value& x, const Tensor& indices, int axis);
// The same for x reshaped to `merged`, in which `axis` stands for a run of x's axes, and the other
// axes are x's own. The indices vary only along `axis`. Picking a few does not copy x.
Value gather_merged(const Value& x, const Dims& merged, const Tensor& indices, int axis);
// `values` broadcasts. The last of duplicates wins, unless they accumulate, and without
// `accumulate` the values must have x's dtype.
Value scatter_along(const Target& x, const Tensor& indices, const Value& values, int axis,
                    bool accumulate);
// Runs family::Scatter, and can also add complex numbers. Nothing is recorded.
void scatter_into(const Tensor& to, const Tensor& indices, const Tensor& values, int axis,
                  bool add);

}  // namespace tn
