// The values that flow through a graph, and how a lowering calls ops on them:
//
//   Array y = op<"softmax">(x * scale + mask, -1);
//
// A graph is a caller like any other, so each op goes through the dispatcher, where the monitor,
// the profiler and verify mode see it. The name is looked up once.
#pragma once

#include <optional>
#include <vector>

#include "dispatch/op.h"

namespace tn::graph {

class Array;
using Arrays = std::vector<Array>;
using IntList = std::vector<int64_t>;
using RealList = std::vector<double>;

// An array, a sequence of arrays, or nothing, as for an optional input that was left out.
class Array {
 public:
  Array() noexcept;
  Array(const Array& other) noexcept;
  Array(Array&& other) noexcept;
  Array& operator=(Array other) noexcept;
  ~Array();

  // Ops on it are recorded if it is tracked.
  explicit Array(Value value);
  // For an array that an op may write, such as a running mean.
  explicit Array(VariablePtr variable);
  static Array sequence(Arrays items);

  bool defined() const { return cell_ != nullptr; }
  bool is_sequence() const;
  const Arrays& items() const;

  // These throw unless it is an array.
  const VariablePtr& variable() const;
  const Dims& shape() const;
  DType dtype() const;
  Device device() const;
  // Whether a gradient can flow to it.
  bool tracked() const;
  int rank() const { return shape().size(); }
  int64_t size() const { return element_count(shape()); }
  // A negative axis counts from the end, and one that does not exist is an error.
  int64_t size(int64_t axis) const { return shape()[to_axis(axis, rank())]; }

  // The elements, on the host. For an array on a GPU this waits for the work that is queued.
  IntList integers() const;
  RealList reals() const;
  // The same for an array of one element.
  int64_t integer() const;
  double real() const;
  Scalar scalar() const;

 private:
  struct Cell;
  const Cell& array_cell() const;

  std::shared_ptr<const Cell> cell_;
};

// Arrays on the host.
Array vector_of(Ints values, DType dtype = DType::kInt64);
Array vector_of(std::span<const double> values, DType dtype);
Array scalar_of(Scalar value, DType dtype);

// One argument of an op. It borrows what it is made from.
class OpArgument {
 public:
  // NOLINTBEGIN(google-explicit-constructor): calls mix these freely
  OpArgument(std::nullopt_t /*none*/) {}
  OpArgument(const Array& array) : kind_(Kind::kArray), arrays_(&array, 1) {}
  OpArgument(const Arrays& arrays) : kind_(Kind::kArrays), arrays_(arrays) {}
  OpArgument(Scalar number) : kind_(Kind::kScalar), number_(number) {}
  template <std::integral T>
  OpArgument(T number) : OpArgument(Scalar(number)) {}
  OpArgument(double number) : OpArgument(Scalar(number)) {}
  OpArgument(const Dims& list) : kind_(Kind::kInts), integers_(list) {}
  OpArgument(const IntList& list) : kind_(Kind::kInts), integers_(list) {}
  OpArgument(const RealList& list) : kind_(Kind::kFloats), reals_(list) {}
  OpArgument(std::string_view text) : kind_(Kind::kString), text_(text) {}
  OpArgument(const char* text) : OpArgument(std::string_view(text)) {}
  OpArgument(DType dtype) : kind_(Kind::kDType), number_(static_cast<int>(dtype)) {}
  OpArgument(Device device) : kind_(Kind::kDevice), number_(device.code()) {}
  OpArgument(const std::shared_ptr<Generator>& generator)
      : kind_(Kind::kGenerator), generator_(&generator) {}
  // NOLINTEND(google-explicit-constructor)

 private:
  friend class OpCall;

  Kind kind_ = Kind::kNone;
  Scalar number_;
  std::span<const Array> arrays_;
  Ints integers_;
  std::span<const double> reals_;
  std::string_view text_;
  const std::shared_ptr<Generator>* generator_ = nullptr;
};

// If some of the arrays are on a GPU, those on the host follow them there.
Array run_op(const Op& op, std::initializer_list<OpArgument> arguments);
Arrays run_op_for_all(const Op& op, std::initializer_list<OpArgument> arguments);
const Op& find_op(std::string_view name);

template <size_t kLength>
struct OpName {
  constexpr OpName(const char (&name)[kLength]) {  // NOLINT(google-explicit-constructor)
    std::copy_n(name, kLength, text);
  }
  char text[kLength];
};

template <OpName kName>
const Op& op_named() {
  static const Op& found = find_op(kName.text);
  return found;
}

// The op's first result.
template <OpName kName, class... Arguments>
Array op(const Arguments&... arguments) {
  return run_op(op_named<kName>(), {OpArgument(arguments)...});
}

// All of the op's results.
template <OpName kName, class... Arguments>
Arrays op_results(const Arguments&... arguments) {
  return run_op_for_all(op_named<kName>(), {OpArgument(arguments)...});
}

}  // namespace tn::graph
