// NumPy's dot product.
#include "array/compute.h"
#include "array/families/line_sum.h"
#include "array/view.h"
#include "autograd/record.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/shapes.h"
#include "ops/linalg/matmul.h"

namespace tn {
namespace {

// A matrix product would spend its time packing two vectors.
Value dot_vectors(const Value& a, const Value& b) {
  const family::LineSum call{family::LineSum::Terms::kProducts, a, b};
  if (a.shape != b.shape || a.dtype != b.dtype || a.size() == 0 || !a.backend().offers(call))
    return matmul(a, b);
  return record(cast(view::remove_axis(a.backend().run(call), 0), a.dtype),
                {saved(a, b.tracked()), saved(b, a.tracked())}, [](Backward& back) {
                  if (back.needs(0)) back.set(0, back.grad * back.input(1));
                  if (back.needs(1)) back.set(1, back.grad * back.input(0));
                });
}

Value dot(const Value& a, const Value& b) {
  if (a.rank() == 0 || b.rank() == 0) return a * b;
  if (a.rank() == 1 && b.rank() == 1) return dot_vectors(a, b);
  if (b.rank() <= 2) return matmul(a, b);
  const int inner = b.rank() - 2;
  require(a.shape.back() == b.shape[inner], "inner sizes differ: a is ", a.shape, ", b is ",
          b.shape);
  require(a.rank() + inner <= kMaxRank, "the result's rank, ", a.rank() + inner,
          ", is above the limit of ", kMaxRank);
  Dims order = row_major_order(b.rank());
  order.erase(inner);
  Dims shape = a.shape;
  shape.erase(a.rank() - 1);
  int64_t columns = 1;
  for (const int64_t axis : order) {
    shape.push_back(b.shape[axis]);
    columns *= b.shape[axis];
  }
  check_shape(shape);
  order.insert(0, inner);
  return reshape_to(matmul(a, reshape_to(permute(b, order), {b.shape[inner], columns})), shape);
}

const OpDefinitions kDotOps([](Registry& registry) {
  registry.define("dot(a, b)", dot, kDifferentiable,
                  "Sums products over a's last axis and b's last but one, or its only one. An "
                  "array of rank 0 just multiplies.");
});

}  // namespace
}  // namespace tn
