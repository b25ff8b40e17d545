// Short forms of the ops that lowerings use most.
#pragma once

#include "graph/array.h"

namespace tn::graph {

template <class T>
concept ArrayOrNumber = std::same_as<T, Array> || std::is_arithmetic_v<T>;
template <class A, class B>
concept Operands =
    ArrayOrNumber<A> && ArrayOrNumber<B> && (std::same_as<A, Array> || std::same_as<B, Array>);

#define TN_GRAPH_OPERATOR(symbol, name)           \
  template <class A, class B>                     \
    requires Operands<A, B>                       \
  Array operator symbol(const A& a, const B& b) { \
    return op<name>(a, b);                        \
  }
TN_GRAPH_OPERATOR(+, "add")
TN_GRAPH_OPERATOR(-, "subtract")
TN_GRAPH_OPERATOR(*, "multiply")
TN_GRAPH_OPERATOR(/, "divide")
TN_GRAPH_OPERATOR(<, "less")
TN_GRAPH_OPERATOR(<=, "less_equal")
TN_GRAPH_OPERATOR(>, "greater")
TN_GRAPH_OPERATOR(>=, "greater_equal")
TN_GRAPH_OPERATOR(&, "logical_and")
TN_GRAPH_OPERATOR(|, "logical_or")
#undef TN_GRAPH_OPERATOR

Array operator-(const Array& x);
Array where(const Array& condition, const OpArgument& a, const OpArgument& b);

// These return x itself where there is nothing to do. The first three pass nothing through.
Array cast(const Array& x, DType dtype);
Array on_device(const Array& x, Device device);
// float32 for a 16-bit float, so that a formula of several ops rounds only once.
Array widened(const Array& x);
// One size may be -1.
Array reshape(const Array& x, const Dims& shape);
Array broadcast_to(const Array& x, const Dims& shape);

Array permute(const Array& x, const Dims& order);
Array swap_axes(const Array& x, int64_t a, int64_t b);
Array move_axis(const Array& x, int64_t from, int64_t to);
Array unsqueeze(const Array& x, int64_t axis);
// A vector, seen as lying along one axis of an array of that rank.
Array along_axis(const Array& vector, int64_t axis, int rank);

// x[start:stop:step] along one axis, by Python's rules.
Array slice_axis(const Array& x, int64_t axis, int64_t start, int64_t stop, int64_t step = 1);
// x[index] along one axis, which is removed.
Array select(const Array& x, int64_t axis, int64_t index);
// All of an axis, in pieces of these sizes.
Arrays split_sizes(const Array& x, int64_t axis, Ints sizes);

// Zeros of x's dtype, on its device, which take no memory.
Array zeros_like(const Array& x, const Dims& shape);
// Throws unless x has that many axes. `name` is for the message.
void require_rank(const Array& x, int rank, const char* name);

// 0, 1, ..., count - 1 in int64.
Array positions(int64_t count, Device device);

// The sizes of the axes from `first` up to `last`, and their product.
Dims sizes_between(const Dims& shape, int first, int last);
int64_t count_between(const Dims& shape, int first, int last);
// first, first + 1, ..., last - 1.
Dims axes_between(int first, int last);
Dims joined(Dims front, Ints back);

}  // namespace tn::graph
