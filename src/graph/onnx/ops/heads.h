// Attention over heads, which ONNX's operator and ONNX Runtime's three share. Queries, keys and
// values are (batch, heads, steps, width).
#pragma once

#include "graph/shorthand.h"

namespace tn::graph::onnx {

// From and to (batch, steps, heads * width).
Array split_heads(const Array& x, int64_t heads);
Array merge_heads(const Array& x);

// The cache, if there is one, and then the new steps.
Array after_past(const Array& past, const Array& fresh);

// Whether each key lies within a window around each query, as (batch or 1, 1, queries, keys).
// `offsets` gives the place of the first query among the keys. A negative reach has no bound.
Array in_window(int64_t queries, int64_t keys, const Array& offsets, int64_t left_reach,
                int64_t right_reach, Device device);

struct Attention {
  double scale;
  double softcap = 0;
  Array bias = {};     // optional, and added to the scores
  Array allowed = {};  // optional bools: a query that may see no key gives zeros
  // Which scores to keep: 0 as multiplied, 1 capped, 2 masked, 3 after softmax.
  int64_t kept_stage = -1;

  void add_bias(const Array& more) { bias = bias.defined() ? bias + more : more; }
  void allow_only(const Array& these) { allowed = allowed.defined() ? allowed & these : these; }

  // The result, and the scores that were kept. Several heads of queries may share one of keys.
  Arrays apply(const Array& queries, const Array& keys, const Array& values) const;
};

// Turns the first features of each head. cos and sin are (batch or 1, steps, angles).
Array rotate_heads(const Array& x, const Array& cos, const Array& sin, bool interleaved);

}  // namespace tn::graph::onnx
