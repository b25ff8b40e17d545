#include "graph/onnx/ops/heads.h"

#include <limits>

namespace tn::graph::onnx {

Array split_heads(const Array& x, int64_t heads) {
  require(x.rank() == 3 && heads >= 1 && x.size(2) % heads == 0, "an array of shape ", x.shape(),
          " cannot be split into ", heads, " heads");
  return swap_axes(reshape(x, {x.size(0), x.size(1), heads, x.size(2) / heads}), 1, 2);
}

Array merge_heads(const Array& x) {
  return reshape(swap_axes(x, 1, 2), {x.size(0), x.size(2), x.size(1) * x.size(3)});
}

Array after_past(const Array& past, const Array& fresh) {
  return past.defined() ? op<"concatenate">(Arrays{past, fresh}, 2) : fresh;
}

Array in_window(int64_t queries, int64_t keys, const Array& offsets, int64_t left_reach,
                int64_t right_reach, Device device) {
  const Array here = along_axis(offsets, 0, 4) + along_axis(positions(queries, device), 2, 4);
  const Array ahead = along_axis(positions(keys, device), 3, 4) - here;
  return (ahead >= (left_reach < 0 ? INT64_MIN : -left_reach)) &
         (ahead <= (right_reach < 0 ? INT64_MAX : right_reach));
}

Arrays Attention::apply(const Array& queries, const Array& keys, const Array& values) const {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  require(queries.rank() == 4 && keys.rank() == 4 && values.rank() == 4 && keys.size(1) > 0 &&
              queries.size(1) % keys.size(1) == 0,
          "queries of shape ", queries.shape(), ", keys of shape ", keys.shape(),
          " and values of shape ", values.shape(), " do not suit each other");
  const Dims leading = sizes_between(queries.shape(), 0, 3);
  // The heads that share their keys are just more queries.
  const Dims grouped{leading[0], keys.size(1), leading[1] / keys.size(1) * leading[2]};
  const auto product = [&](const Array& rows, const Array& matrices) {
    return reshape(op<"matmul">(reshape(rows, joined(grouped, Dims{rows.size(3)})), matrices),
                   joined(leading, Dims{matrices.size(3)}));
  };
  Array kept;
  Array scores;
  int64_t stage = 0;
  const auto advance = [&](Array next) {
    scores = std::move(next);
    if (stage++ == kept_stage) kept = cast(scores, queries.dtype());
  };

  Array added = widened(bias);
  if (allowed.defined()) {
    added = where(allowed, added.defined() ? added : scalar_of(0, DType::kFloat32), -kInfinity);
  }
  if (softcap <= 0 && kept_stage < 0 && queries.size(0) == keys.size(0)) {
    return {cast(op<"attention">(queries, keys, values, added, false, scale), queries.dtype()), {}};
  }
  advance(product(widened(queries) * scale, swap_axes(widened(keys), 2, 3)));
  advance(softcap > 0 ? op<"tanh">(scores / softcap) * softcap : scores);
  advance(added.defined() ? scores + added : scores);
  if (added.defined() && keys.size(2) > 0) {
    // Zeros go in as well as out, so that the gradient has no NaN either.
    const Array is_blind = op<"all">(op<"equal">(added, -kInfinity), -1, true);
    advance(where(is_blind, 0, op<"softmax">(where(is_blind, 0, scores))));
  } else {
    advance(op<"softmax">(scores));
  }
  return {cast(product(scores, widened(values)), queries.dtype()), kept};
}

Array rotate_heads(const Array& x, const Array& cos, const Array& sin, bool interleaved) {
  require_rank(cos, 3, "the cosines");
  return op<"rotary_embedding">(x, unsqueeze(cos, 1), unsqueeze(sin, 1), interleaved);
}

}  // namespace tn::graph::onnx
