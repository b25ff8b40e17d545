// Habits that many of MXNet's operators share.
#pragma once

#include "graph/operator.h"

namespace tn::graph::mxnet {

inline constexpr const char* kDomain = "mxnet";

DType dtype_setting(const Call& call, std::string_view name, DType otherwise);
// For a tuple where MXNet takes `()` to mean the default.
IntList tuple_setting(const Call& call, std::string_view name, IntList otherwise);
// A number, or a tuple of two, as a height and a width.
Dims pair_setting(const Call& call, std::string_view name, int64_t otherwise);
// A setting that must be at least 1.
int64_t count_setting(const Call& call, std::string_view name, int64_t otherwise = 0);

// a * b, unless that is negative or too large for a size.
int64_t size_product(int64_t a, int64_t b);
void require_rank(const Array& x, std::string_view name, int rank);

// MXNet's older operators have no rank 0, and give the shape (1) for it.
Array at_least_vector(const Array& x);
// A matrix with a row for each index of the first axis.
Array as_rows(const Array& x);
Array filled_like(const Array& x, Scalar value, DType dtype);

// Indices are usually floats. This gives them in int64, brought within an axis of that size by
// the mode: "clip", "wrap", or "raise" to leave them for the op to refuse.
Array to_indices(const Array& indices, int64_t size, std::string_view mode = "clip");

}  // namespace tn::graph::mxnet
