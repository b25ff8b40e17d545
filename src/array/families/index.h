// Reading and writing by index, in any dtype.
#pragma once

#include "array/family.h"

namespace tn::family {

// Checks that the indices are whole numbers in [lowest, size), and gives them as int64 in
// [0, size), with negative ones counted from the end. A device that queues its work may instead
// replace a bad index with 0 and report it at the next read, naming `op`.
struct ResolveIndices {
  static constexpr const char* kName = "resolve_indices";
  using Result = Tensor;

  InAsIs indices;
  int64_t lowest;
  int64_t size;
  const char* op;

  void tensors(auto&& visit) { visit("indices", indices); }
};

// out[.., i, ..] = from[.., indices[.., i, ..], ..]. Ranks are equal, and sizes of 1 broadcast.
struct Gather {
  static constexpr const char* kName = "gather";
  using Result = void;

  Out out;
  In from;
  InAsIs indices;
  int axis;

  void tensors(auto&& visit) {
    visit("out", out);
    visit("x", from);
    visit("indices", indices);
  }
};

// to[.., indices[.., i, ..], ..] = values[.., i, ..], in order of i. Apart from `axis`, `values`
// has the shape of `to`, and `indices` broadcasts to `values`. With `add`, both may have any real
// dtype, and each sum is rounded once. Without it, they have the same dtype.
struct Scatter {
  static constexpr const char* kName = "scatter";
  using Result = void;

  InOut to;
  InAsIs indices;
  In values;
  int axis;
  bool add;

  DType compute_dtype() const { return add ? compute_type(to->dtype) : to->dtype; }
  void tensors(auto&& visit) {
    visit("x", to);
    visit("indices", indices);
    visit("values", values);
  }
};

}  // namespace tn::family
