#include "ops/linalg/host_matrices.h"

#include "array/compute.h"
#include "array/device_table.h"
#include "autograd/conversions.h"
#include "ops/core/creation.h"
#include "ops/core/pointwise.h"
#include "ops/core/promotion.h"
#include "ops/indexing/along_axis.h"
#include "ops/linalg/matmul.h"

namespace tn {

std::vector<Value> on_host(std::initializer_list<Value> inputs, const Composite& composite) {
  return saving_narrow(inputs, [composite](Values given) {
    const DType common = promoted_dtype({&given.front(), &given.back()});
    std::vector<Value> wide;
    for (const Value& input : given) {
      wide.push_back(astype(to_device(input, backend_for(Device::cpu())), DType::kFloat64));
    }
    std::vector<Value> results = composite(wide);
    for (Value& result : results) {
      result = to_device(astype(result, is_floating(common) ? common : DType::kFloat32),
                         given[0].backend());
    }
    return results;
  });
}

void check_matrices(const char* name, const Tensor& x) {
  require(x.rank() >= 2, "needs matrices in the last two axes, but ", name, " is ", x.shape);
}

void check_square(const char* name, const Tensor& x) {
  require(x.rank() >= 2 && x.shape.back() == row_count(x),
          "needs square matrices in the last two axes, but ", name, " is ", x.shape);
}

Dims batch_shape(const Tensor& x) { return Dims(Ints(x.shape).first(x.rank() - 2)); }

Tensor result_for(const Tensor& matrices, const Dims& shape, DType dtype) {
  Dims whole = batch_shape(matrices);
  for (const int64_t size : shape) whole.push_back(size);
  check_shape(whole);
  return empty(whole, dtype, matrices.backend());
}

void check_none_failed(const Tensor& failed, const char* name, const char* complaint) {
  const std::span<const bool> marks(failed.data<bool>(), failed.size());
  const auto first = std::ranges::find(marks, true);
  if (first == marks.end()) return;
  fail(ErrorKind::kArgument,
       marks.size() == 1 ? text(name) : text("matrix ", first - marks.begin(), " of ", name),
       complaint);
}

Value from_lower_triangle(const Value& x) {
  if (x.size() == 0) return x;
  const Tensor places = positions(x.shape.back(), x.backend());
  return where(apply<math::LessEqual>(places, along_axis(places, 0, 2)), x, transposed(x));
}

}  // namespace tn
