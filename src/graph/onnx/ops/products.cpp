// Matrix products.
#include "graph/layers.h"
#include "graph/operator.h"

namespace tn::graph::onnx {
namespace {

Array transposed_if(const Call& call, const char* flag, const Array& x) {
  return call.flag(flag) && x.rank() > 1 ? swap_axes(x, -1, -2) : x;
}

Array scaled(const Array& x, double factor) { return factor == 1 ? x : x * factor; }

Array gemm(const Call& call) {
  const Array a = transposed_if(call, "transA", call[0]);
  const Array b = transposed_if(call, "transB", call[1]);
  const double alpha = call.real("alpha", 1);
  const double beta = call.real("beta", 1);
  const Array c = beta == 0 ? Array() : call.optional(2);
  if (alpha == 1 && beta == 1) return biased_product(a, b, c);
  const auto wide = [](const Array& x) {
    return is_floating(x.dtype()) ? widened(x) : cast(x, DType::kFloat64);
  };
  const Array product = scaled(op<"matmul">(wide(a), wide(b)), alpha);
  return cast(c.defined() ? product + scaled(wide(c), beta) : product, a.dtype());
}

// Each group's rows are multiplied together, so that no weight is copied.
Array grouped_matmul(const Call& call) {
  const Array& x = call[0];
  require_rank(x, 2, "the input");
  require_rank(call[1], 3, "the weights");
  require_rank(call[2], 2, "the group indices");
  const Array weights = transposed_if(call, "transB", call[1]);
  const int64_t choices = call[2].size(1);
  const IntList groups = call[2].integers();
  std::map<int64_t, IntList> members;
  for (int64_t i = 0; i < std::ssize(groups); ++i) members[groups[i]].push_back(i);
  Arrays products{zeros_like(x, {0, weights.size(2)})};
  IntList found_at(groups.size());
  int64_t done = 0;
  for (auto& [group, rows] : members) {
    require(group >= 0, "the group index ", group, " is negative");
    for (int64_t& row : rows) {
      found_at[row] = done++;
      row /= choices;
    }
    products.push_back(biased_product(op<"take">(x, vector_of(rows), 0), select(weights, 0, group),
                                      call.has_input(3) ? select(call[3], 0, group) : Array()));
  }
  return reshape(op<"take">(op<"concatenate">(products), vector_of(found_at), 0),
                 {x.size(0), choices, weights.size(2)});
}

const OperatorDefinitions kProducts("", [](Operators& onnx) {
  onnx.define_binary("MatMul", "matmul");
  onnx.define("Gemm", gemm);
  onnx.define("GroupedMatMul", grouped_matmul);
  onnx.define("Einsum", [](const Call& call) {
    return cast(op<"einsum">(call.text("equation"), call.inputs()), call[0].dtype());
  });
});

const OperatorDefinitions kVendorProducts("com.microsoft", [](Operators& vendor) {
  vendor.define("FusedMatMul", [](const Call& call) {
    return scaled(op<"matmul">(transposed_if(call, "transA", call[0]),
                               transposed_if(call, "transB", call[1])),
                  call.real("alpha", 1));
  });
});

}  // namespace
}  // namespace tn::graph::onnx
