#include "ops/indexing/flat_index.h"

#include <bit>

#include "array/compute.h"
#include "array/families/nonzero.h"
#include "array/view.h"
#include "autograd/conversions.h"
#include "ops/core/assignment.h"
#include "ops/core/creation.h"
#include "ops/core/pointwise.h"
#include "ops/core/shapes.h"
#include "ops/indexing/along_axis.h"

namespace tn {

Tensor true_positions(const Tensor& mask) {
  Backend& backend = mask.backend();
  if (mask.size() == 0) return positions(0, backend);
  const Tensor flags = reshaped(cast(mask, DType::kBool), {mask.size()});
  const family::Nonzero call{flags};
  if (backend.offers(call)) return view::remove_axis(backend.run(call), 1);
  const Tensor all = positions(mask.size(), backend);
  const Tensor so_far = scan(Reduction::kSum, flags, 0);
  int64_t count = 0;
  to_host(&count, view::narrow(so_far, 0, all.size() - 1, 1));
  // The others get places of their own too, since a GPU takes equal indices one at a time.
  const Tensor places = where(flags, so_far - 1, all - so_far + Scalar(count));
  const Tensor true_first = empty_like(all);
  scatter_into(true_first, places, all, 0, false);
  return clone(view::narrow(true_first, 0, 0, count));
}

void check_mask(const Tensor& mask, const Dims& shape, int axis) {
  require(mask.rank() > 0 && axis + mask.rank() <= shape.size() &&
              mask.shape == Dims(Ints(shape).subspan(axis, mask.rank())),
          "a mask of shape ", mask.shape, " does not match x, of shape ", shape, ", from axis ",
          axis);
}

FlatIndex::FlatIndex(const Dims& shape, Values indices, std::optional<Ints> axes, bool to_front,
                     const char* op) {
  require(!indices.empty(), "needs at least one array of indices");
  require(!axes || axes->size() == indices.size(), "axes ", axes.value_or(Ints()),
          " must name one axis for each of the ", indices.size(), " arrays of indices");
  uint32_t indexed = 0;
  int end = 0;
  int64_t merged_size = 1;
  Tensor flat;
  for (size_t i = 0; i < indices.size(); ++i) {
    const Tensor& given = indices[i];
    require(axes || end < shape.size(), indices.size(),
            " arrays of indices are too many for x, of shape ", shape);
    const int axis = axes ? to_axis((*axes)[i], shape.size()) : end;
    require(axis >= end, "axes ", axes.value_or(Ints()),
            " must ascend, past all that a mask covers");
    const bool is_mask = given.dtype == DType::kBool;
    if (is_mask) check_mask(given, shape, axis);
    end = axis + (is_mask ? given.rank() : 1);
    indexed |= (1U << end) - (1U << axis);
    const int64_t size = is_mask ? given.size() : shape[axis];
    const Tensor own = is_mask ? true_positions(given) : resolve_indices(given, -size, size, op);
    flat = i == 0 ? own : (flat * Scalar(size) + own).untracked();
    merged_size *= size;
  }

  const int first = std::countr_zero(indexed);
  axis_ = to_front || end - first != std::popcount(indexed) ? 0 : first;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (has_axis(indexed, axis)) continue;
    order_.push_back(axis);
    merged_shape_.push_back(shape[axis]);
  }
  for (int axis = end - 1; axis >= first; --axis) {
    if (has_axis(indexed, axis)) order_.insert(axis_, axis);
  }
  result_shape_ = merged_shape_;
  for (int axis = 0; axis < flat.rank(); ++axis)
    result_shape_.insert(axis_ + axis, flat.shape[axis]);
  check_shape(result_shape_);
  merged_shape_.insert(axis_, merged_size);
  indices_ = along_axis(flat, axis_, merged_shape_.size());
}

Value FlatIndex::merged(const Value& x) const {
  return reshape_to(permute(x, order_), merged_shape_);
}

Value FlatIndex::get(const Value& x) const {
  return reshape_to(gather_merged(permute(x, order_), merged_shape_, indices_, axis_),
                    result_shape_);
}

Value FlatIndex::set(const Target& x, const Operand& value, bool accumulate) const {
  const Value elements = as_elements_of(x, value, result_shape_);
  const Value spread = reshape_to(broadcast(elements, result_shape_),
                                  with_size(merged_shape_, axis_, indices_.size()));
  Target target(merged(x));
  target.expendable = x.expendable;
  Dims permuted_shape = order_;
  Dims inverse = order_;
  for (int axis = 0; axis < order_.size(); ++axis) {
    permuted_shape[axis] = x.shape[order_[axis]];
    inverse[order_[axis]] = axis;
  }
  return permute(
      reshape_to(scatter_along(target, indices_, spread, axis_, accumulate), permuted_shape),
      inverse);
}

}  // namespace tn
