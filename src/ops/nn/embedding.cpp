// The lookup of rows in a table of embeddings.
#include "dispatch/registry.h"
#include "ops/core/shapes.h"
#include "ops/indexing/along_axis.h"

namespace tn {
namespace {

Value embedding(const Value& indices, const Value& weight) {
  require(weight.rank() == 2, "weight must be (entries, width), but is ", weight.shape);
  Dims shape = indices.shape;
  shape.push_back(weight.shape[1]);
  check_shape(shape);
  const Tensor rows = resolve_indices(indices, 0, weight.shape[0], "embedding");
  return reshape_to(gather_along(weight, along_axis(rows, 0, 2), 0), shape);
}

const OpDefinitions kEmbeddingOps([](Registry& registry) {
  registry.define("embedding(indices, weight)", embedding, kDifferentiable,
                  "The rows of weight, (entries, width), at the indices, along a new last axis. "
                  "Indices of any numeric dtype must be whole, and from 0 to entries - 1.");
});

}  // namespace
}  // namespace tn
