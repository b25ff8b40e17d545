#include "graph/export/term.h"

#include "array/compute.h"
#include "array/device_table.h"
#include "graph/export/builder.h"
#include "graph/onnx/proto.h"

namespace tn::graph::exporting {

Term node(const char* type, std::initializer_list<Term> inputs, Settings settings) {
  return node_with_results(1, type, inputs, settings)[0];
}

Terms node_with_results(int count, const char* type, std::span<const Term> inputs,
                        Settings settings) {
  return inputs[0].builder->add_node(type, inputs, settings, count);
}

Term number_like(Term model, Scalar value) {
  return model.builder->add_constant(full({}, value, model.dtype, backend_for(Device::cpu())));
}

Term integers_beside(Term model, Ints values) { return model.builder->add_integers(values); }

Term operator+(Term a, Term b) { return node("Add", {a, b}); }
Term operator-(Term a, Term b) { return node("Sub", {a, b}); }
Term operator*(Term a, Term b) { return node("Mul", {a, b}); }
Term operator/(Term a, Term b) { return node("Div", {a, b}); }
Term operator+(Term a, double b) { return a + number_like(a, b); }
Term operator*(Term a, double b) { return a * number_like(a, b); }
Term operator/(Term a, double b) { return a / number_like(a, b); }

Term compare(const char* type, Term a, Term b) { return node(type, {a, b}).typed(DType::kBool); }
Term compare(const char* type, Term a, double b) { return compare(type, a, number_like(a, b)); }

// ONNX Runtime's Where lacks bool and most of the narrow types.
Term where(Term condition, Term a, Term b) {
  const DType wide = compute_type(a.dtype);
  return cast(node("Where", {condition, cast(a, wide), cast(b, wide)}).typed(wide), a.dtype);
}

Term power(Term x, double exponent) {
  if (exponent == 1) return x;
  if (exponent == 2) return x * x;
  return exponent == 0.5 ? node("Sqrt", {x}) : node("Pow", {x, number_like(x, exponent)});
}

Term cast(Term x, DType dtype) {
  if (!x.defined() || x.dtype == dtype) return x;
  return node("Cast", {x}, {{"to", onnx::element_type_of(dtype)}}).typed(dtype);
}

Term permute(Term x, const Dims& order) {
  return std::ranges::is_sorted(order) ? x : node("Transpose", {x}, {{"perm", order}});
}

Term unsqueeze(Term x, const Dims& axes) {
  return axes.empty() ? x : node("Unsqueeze", {x, integers_beside(x, axes)});
}

Term squeeze(Term x, const Dims& axes) {
  return axes.empty() ? x : node("Squeeze", {x, integers_beside(x, axes)});
}

Term concatenate(const Terms& parts, int64_t axis) {
  return parts.size() == 1 ? parts[0] : node_with_results(1, "Concat", parts, {{"axis", axis}})[0];
}

Term reduce(const char* type, Term x, const Dims& axes, bool keepdims) {
  if (axes.empty()) return x;
  // At this opset, only the sum takes its axes as an input.
  if (std::string_view(type) == "ReduceSum") {
    return node(type, {x, integers_beside(x, axes)}, {{"keepdims", keepdims}});
  }
  return node(type, {x}, {{"axes", axes}, {"keepdims", keepdims}});
}

Term shape_of(Term x) { return node("Shape", {x}).typed(DType::kInt64); }

Term flatten(Term x) { return node("Reshape", {x, integers_beside(x, Dims{-1})}); }

Term expand(Term x, Term shape) { return node("Expand", {x, shape}); }

Term reshape(Term x, Term shape) { return node("Reshape", {x, shape}, {{"allowzero", 1}}); }

Term narrow(Term x, int64_t axis, int64_t start, int64_t stop, int64_t step) {
  const auto one = [&](int64_t value) { return integers_beside(x, Dims{value}); };
  return node("Slice", {x, one(start), one(stop), one(axis), one(step)});
}

Term take(Term x, Ints indices, int64_t axis) {
  return node("Gather", {x, integers_beside(x, indices)}, {{"axis", axis}});
}

Term positions(Term count) {
  return node("Range", {number_like(count, 0), count, number_like(count, 1)});
}

Dims moving_axis(int rank, int from, int to) {
  Dims order = row_major_order(rank);
  order.erase(from);
  order.insert(to, from);
  return order;
}

}  // namespace tn::graph::exporting
