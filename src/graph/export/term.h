// The values of the ONNX graph that is being written, and short forms of its common nodes:
//
//   Term y = node("Softmax", {x * 0.125}, {{"axis", -1}});
#pragma once

#include "graph/array.h"

namespace tn::graph::exporting {

class Builder;

// Undefined for an optional input that is left out.
struct Term {
  Builder* builder = nullptr;
  int32_t id = -1;
  DType dtype = DType::kFloat32;

  bool defined() const { return builder != nullptr; }
  // For a node whose result's dtype is not that of its first input.
  Term typed(DType actual) const { return {builder, id, actual}; }
};
using Terms = std::vector<Term>;

// An attribute of a node. It borrows what it is made from.
struct Setting {
  template <std::integral T>
  Setting(const char* key, T value) : name(key), kind(Kind::kInt), integer(value) {}
  Setting(const char* key, double value) : name(key), kind(Kind::kFloat), real(value) {}
  Setting(const char* key, Ints values) : name(key), kind(Kind::kInts), integers(values) {}
  // With a count, it is a list of so many copies.
  Setting(const char* key, std::string_view value, int64_t count = 0)
      : name(key), kind(Kind::kString), integer(count), text(value) {}

  const char* name;
  Kind kind;
  int64_t integer = 0;
  double real = 0;
  Ints integers;
  std::string_view text;
};
using Settings = std::initializer_list<Setting>;

// The results get the dtype of the first input.
Term node(const char* type, std::initializer_list<Term> inputs, Settings settings = {});
Terms node_with_results(int count, const char* type, std::span<const Term> inputs,
                        Settings settings = {});

// Constants in the graph that `model` is part of. The first has its dtype, and the second is int64.
Term number_like(Term model, Scalar value);
Term integers_beside(Term model, Ints values);

Term operator+(Term a, Term b);
Term operator-(Term a, Term b);
Term operator*(Term a, Term b);
Term operator/(Term a, Term b);
Term operator+(Term a, double b);
Term operator*(Term a, double b);
Term operator/(Term a, double b);
// `type` is such as "Less".
Term compare(const char* type, Term a, Term b);
Term compare(const char* type, Term a, double b);
Term where(Term condition, Term a, Term b);
Term power(Term x, double exponent);

// These return x itself where there is nothing to do.
Term cast(Term x, DType dtype);
Term permute(Term x, const Dims& order);
Term unsqueeze(Term x, const Dims& axes);
Term squeeze(Term x, const Dims& axes);
Term concatenate(const Terms& parts, int64_t axis);
// `type` is such as "ReduceMax".
Term reduce(const char* type, Term x, const Dims& axes, bool keepdims);

Term shape_of(Term x);
Term flatten(Term x);
Term expand(Term x, Term shape);
// Here a size of 0 is 0, and does not stand for x's own.
Term reshape(Term x, Term shape);
Term narrow(Term x, int64_t axis, int64_t start, int64_t stop, int64_t step = 1);
Term take(Term x, Ints indices, int64_t axis);
// 0, 1, ..., count - 1 in int64, for a count of rank 0.
Term positions(Term count);

// The order that takes the axis `from` to the place `to`.
Dims moving_axis(int rank, int from, int to);

}  // namespace tn::graph::exporting
