#include "ops/linalg/matmul.h"

#include "array/compute.h"
#include "array/families/matmul.h"
#include "array/view.h"
#include "autograd/record.h"
#include "dispatch/registry.h"
#include "ops/core/promotion.h"
#include "ops/core/shapes.h"
#include "ops/nn/finish.h"

namespace tn {
namespace {

Dims batch_of(const Tensor& matrices) {
  return Dims(Ints(matrices.shape).first(matrices.rank() - 2));
}

Dims with_matrix(Dims batch, int64_t rows, int64_t columns) {
  batch.push_back(rows);
  batch.push_back(columns);
  return batch;
}

enum class Use { kForward, kGradient };

// For stacks of matrices whose batch axes broadcast.
Tensor multiply(const Tensor& a, const Tensor& b, const Tensor& bias, DType dtype, Use use) {
  const Dims batch = broadcast_shapes(batch_of(a), batch_of(b));
  const int64_t rows = a.shape[a.rank() - 2];
  const int64_t depth = a.shape.back();
  const int64_t columns = b.shape.back();
  if (a.size() == 0 || b.size() == 0) {
    const Dims shape = with_matrix(batch, rows, columns);
    return bias.defined() ? view::broadcast(cast(bias, dtype), shape)
                          : full(shape, 0, dtype, a.backend());
  }
  return a.backend().run(family::Matmul{view::broadcast(a, with_matrix(batch, rows, depth)),
                                        view::broadcast(b, with_matrix(batch, depth, columns)),
                                        dtype,
                                        {bias},
                                        use == Use::kForward});
}

bool is_column_major(const Tensor& matrices) {
  return matrices.shape.back() > 1 && matrices.strides.back() > 1 &&
         matrices.strides[matrices.rank() - 2] == 1;
}

Value product(const Value& a, const Value& b, const Value& bias, DType dtype,
              Use use = Use::kForward);

// Sets an input's gradient to a times b. It comes out in that input's layout, so that an optimiser
// need not copy it, and is not rounded to 16 bits if a broadcast is still to be summed.
void set_product(Backward& back, size_t input, bool column_major, const Value& a, const Value& b) {
  const Dims& shape = back.shape_of(input);
  const bool is_summed = Dims(Ints(shape).first(shape.size() - 2)) != batch_of(back.grad);
  const DType dtype = is_summed ? compute_type(back.grad.dtype) : back.grad.dtype;
  back.set(input, column_major
                      ? transposed(product(transposed(b), transposed(a), {}, dtype, Use::kGradient))
                      : product(a, b, {}, dtype, Use::kGradient));
}

Value product(const Value& a, const Value& b, const Value& bias, DType dtype, Use use) {
  return record(
      multiply(a, b, bias, dtype, use), {saved(a, b.tracked()), saved(b, a.tracked()), bias},
      [a_by_columns = is_column_major(a), b_by_columns = is_column_major(b)](Backward& back) {
        if (back.needs(0)) set_product(back, 0, a_by_columns, back.grad, transposed(back.input(1)));
        if (back.needs(1)) set_product(back, 1, b_by_columns, transposed(back.input(0)), back.grad);
        back.set(2, back.grad);
      });
}

// With a single matrix on the right, all of a's leading axes are just more rows.
Value rows_product(const Value& a, const Value& matrix, const Value& bias, DType dtype) {
  Dims shape = a.shape;
  shape.back() = matrix.shape[1];
  check_shape(shape);
  const int64_t rows = element_count(Ints(shape).first(shape.size() - 1));
  return reshape_to(product(reshape_to(a, {rows, a.shape.back()}), matrix, bias, dtype), shape);
}

void check_linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  require(weight.rank() == 2 && x.rank() >= 1 && x.shape.back() == weight.shape[1],
          "needs x of (..., in) and weight of (out, in), but x is ", x.shape, " and weight is ",
          weight.shape);
  require(!bias.defined() || bias.shape == Dims{weight.shape[0]}, "bias is ", bias.shape,
          ", but weight, of shape ", weight.shape, ", needs (", weight.shape[0], ")");
}

}  // namespace

Value transposed(const Value& matrices) {
  return swap_axes(matrices, matrices.rank() - 2, matrices.rank() - 1);
}

Value matmul(const Value& a, const Value& b) {
  const Dims& a_shape = a.shape;
  const Dims& b_shape = b.shape;
  require(!a_shape.empty() && !b_shape.empty(), "needs at least one axis on each side: a is ",
          a_shape, ", b is ", b_shape);
  require(a_shape.back() == b_shape[std::max(b_shape.size() - 2, 0)], "inner sizes differ: a is ",
          a_shape, ", b is ", b_shape);
  for (int back = 3; back <= std::min(a_shape.size(), b_shape.size()); ++back) {
    const int64_t left = a_shape[a_shape.size() - back];
    const int64_t right = b_shape[b_shape.size() - back];
    require(left == right || left == 1 || right == 1, "batch sizes do not broadcast: a is ",
            a_shape, ", b is ", b_shape);
  }
  const DType dtype = promote(a.dtype, b.dtype);
  const Value result = b.rank() <= 2
                           ? rows_product(a, b.rank() == 1 ? expand_dims(b, 1) : b, {}, dtype)
                           : product(a.rank() == 1 ? expand_dims(a, 0) : a, b, {}, dtype);
  Dims shape = result.shape;
  if (b.rank() == 1) shape.erase(shape.size() - 1);
  if (b.rank() > 2 && a.rank() == 1) shape.erase(shape.size() - 2);
  return reshape_to(result, shape);
}

Value linear(const Value& x, const Value& weight, const Value& bias) {
  check_linear(x, weight, bias);
  return rows_product(x, transposed(weight), bias, promoted_dtype({&x, &weight, &bias}));
}

namespace {

Value fused_linear(const Value& x, const Value& weight, const Value& bias, const Value& residual,
                   std::optional<std::string_view> activation) {
  floating_dtype({&x, &weight, &bias});
  check_linear(x, weight, bias);
  const Dims shape = with_size(x.shape, x.rank() - 1, weight.shape[0]);
  check_shape(shape);
  const FinishedLayer layer({x, weight, bias, {}, {}, residual}, activation, shape, x.rank() - 1);
  if (!layer.suits_kernel()) {
    return layer.in_ops([](Values wide) { return linear(wide[0], wide[1], wide[2]); });
  }
  const int64_t rows = x.size() / weight.shape[1];
  const Tensor residual_rows =
      residual.defined() ? reshaped(view::broadcast(residual, shape), {rows, shape.back()})
                         : Tensor();
  Epilogue epilogue = layer.epilogue();
  epilogue.residual = residual_rows;
  return reshaped(x.backend().run(family::Matmul{reshaped(x, {rows, weight.shape[1]}),
                                                 view::swap_axes(weight, 0, 1), x.dtype, epilogue}),
                  shape);
}

const OpDefinitions kMatmulOps([](Registry& registry) {
  registry.define("matmul(a, b)", matmul, kDifferentiable,
                  "The matrix product over the last two axes. Leading axes broadcast, and a vector "
                  "acts as one row or column.");
  registry.define("linear(x, weight, bias=none)", linear, kDifferentiable,
                  "x times the transpose of weight, plus bias, over x's last axis.");
  registry.define(
      "fused_linear(x, weight, bias=none, residual=none, activation=none)", fused_linear,
      kDifferentiable,
      "activation(linear(x, weight, bias) + residual). The activation is one of relu, relu6, "
      "hard_swish, gelu, gelu_tanh, silu, sigmoid and tanh. If nothing is being recorded, the CPU "
      "does it all in one pass over the result.");
});

}  // namespace
}  // namespace tn
