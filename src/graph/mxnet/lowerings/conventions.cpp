#include "graph/mxnet/lowerings/conventions.h"

#include "graph/mxnet/attributes.h"

namespace tn::graph::mxnet {

DType dtype_setting(const Call& call, std::string_view name, DType otherwise) {
  const std::string_view given = call.text(name, "-1");
  if (given == "-1") return otherwise;
  const std::optional<DType> dtype = find_dtype(given);
  require(dtype.has_value(), name, " is ", in_quotes(given), ", which is not one of MXNet's types");
  return *dtype;
}

IntList tuple_setting(const Call& call, std::string_view name, IntList otherwise) {
  IntList given = call.integers(name, {});
  return given.empty() ? std::move(otherwise) : std::move(given);
}

Dims pair_setting(const Call& call, std::string_view name, int64_t otherwise) {
  const IntList given = tuple_setting(call, name, {otherwise});
  require(given.size() <= 2, name, " is ", given, ", but must be a height and a width");
  return to_shape(Dims{given.front(), given.back()});
}

int64_t count_setting(const Call& call, std::string_view name, int64_t otherwise) {
  const int64_t count = otherwise > 0 ? call.integer(name, otherwise) : call.integer(name);
  require(count >= 1 && count <= INT32_MAX, name, " is ", count, ", but must be from 1 to ",
          INT32_MAX);
  return count;
}

int64_t size_product(int64_t a, int64_t b) { return element_count(to_shape(Dims{a, b})); }

void require_rank(const Array& x, std::string_view name, int rank) {
  require(x.rank() == rank, name, " is ", x.shape(), ", but must have ", rank, " axes");
}

Array at_least_vector(const Array& x) { return x.rank() == 0 ? reshape(x, {1}) : x; }

Array as_rows(const Array& x) {
  const int64_t rows = x.size(0);
  return reshape(x, {rows, count_between(x.shape(), 1, x.rank())});
}

Array filled_like(const Array& x, Scalar value, DType dtype) {
  return op<"full">(x.shape(), value, dtype, x.device());
}

Array to_indices(const Array& indices, int64_t size, std::string_view mode) {
  Array whole = cast(indices, DType::kInt64);
  if (mode == "raise") return whole;
  return mode == "wrap" ? op<"remainder">(whole, size) : op<"clip">(whole, 0, size - 1);
}

}  // namespace tn::graph::mxnet
