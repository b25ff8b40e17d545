// Dense layers, matrix products, and the fused products of attention.
#include <cmath>

#include "graph/mxnet/lowerings/conventions.h"

namespace tn::graph::mxnet {
namespace {

Array fully_connected(const Call& call) {
  return op<"linear">(call.flag("flatten", true) ? as_rows(call[0]) : call[0], call[1],
                      call.optional(2));
}

// Sums over a's last axis and b's first. A transposed operand gives its other end.
Array dot(const Call& call) {
  const Array a = call.flag("transpose_a") ? move_axis(call[0], 0, -1) : call[0];
  const Array b = call.flag("transpose_b") ? move_axis(call[1], -1, 0) : call[1];
  const Array product = op<"matmul">(a, as_rows(b));
  return at_least_vector(reshape(product, joined(sizes_between(a.shape(), 0, a.rank() - 1),
                                                 sizes_between(b.shape(), 1, b.rank()))));
}

Array batch_dot(const Call& call) {
  return op<"matmul">(call.flag("transpose_a") ? swap_axes(call[0], -1, -2) : call[0],
                      call.flag("transpose_b") ? swap_axes(call[1], -1, -2) : call[1]);
}

Array over_root_of_width(const Array& x) { return x / std::sqrt(static_cast<double>(x.size(-1))); }

// Projections are interleaved as (steps, batch, heads * parts * width). This gives one part, as
// (batch * heads, steps, width).
Array projection(const Call& call, const Array& all, int64_t part, int64_t parts) {
  require_rank(all, "the array of projections", 3);
  const int64_t heads = count_setting(call, "heads");
  const Array apart = reshape(
      all, {all.size(0), size_product(all.size(1), heads), parts, all.size(2) / (heads * parts)});
  return swap_axes(select(apart, 2, part), 0, 1);
}

Array scores(const Array& queries, const Array& keys) {
  return op<"matmul">(over_root_of_width(queries), swap_axes(keys, 1, 2));
}

// The values are the last part of the first input.
template <int kParts>
Array weighted_values(const Call& call) {
  require_rank(call[1], "attention", 3);
  const Array mixed = op<"matmul">(call[1], projection(call, call[0], kParts - 1, kParts));
  return reshape(swap_axes(mixed, 0, 1),
                 {mixed.size(1), call[0].size(1), call[0].size(2) / kParts});
}

const OperatorDefinitions kProducts(kDomain, [](Operators& mxnet) {
  mxnet.define("FullyConnected", fully_connected);
  mxnet.define("dot", dot);
  mxnet.define("batch_dot", batch_dot);
  mxnet.define("_linalg_gemm2",
               [](const Call& call) { return batch_dot(call) * call.real("alpha", 1); });
  mxnet.define_binary("_np_dot", "dot");
  mxnet.define_binary("_npi_matmul", "matmul");
  mxnet.define("_npi_einsum", [](const Call& call) {
    return op<"einsum">(call.text("subscripts"), call.inputs());
  });

  mxnet.define("_contrib_div_sqrt_dim",
               [](const Call& call) { return over_root_of_width(call[0]); });
  mxnet.define("_contrib_interleaved_matmul_selfatt_qk", [](const Call& call) {
    return scores(projection(call, call[0], 0, 3), projection(call, call[0], 1, 3));
  });
  mxnet.define("_contrib_interleaved_matmul_encdec_qk", [](const Call& call) {
    return scores(projection(call, call[0], 0, 1), projection(call, call[1], 0, 2));
  });
  mxnet.define("_contrib_interleaved_matmul_selfatt_valatt", weighted_values<3>);
  mxnet.define("_contrib_interleaved_matmul_encdec_valatt", weighted_values<2>);
});

}  // namespace
}  // namespace tn::graph::mxnet
