// NumPy's dot product.
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/shapes.h"
#include "ops/linalg/matmul.h"

namespace tn {
namespace {

Value dot(const Value& a, const Value& b) {
  if (a.rank() == 0 || b.rank() == 0) return a * b;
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
