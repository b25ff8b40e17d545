// What an op is, and what a call to one carries.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "array/generator.h"
#include "autograd/variable.h"
#include "base/scalar.h"

namespace tn {

// Numbered as tn_kind is.
enum class Kind : int32_t {
  kNone,
  kArray,
  kInt,
  kFloat,
  kBool,
  kInts,
  kFloats,
  kArrays,
  kString,
  kDType,
  kDevice,
  kGenerator,
  kScalar,
  kOperand,
};

void append_text(std::string& out, Kind kind);

// Whether an argument of one kind serves for a parameter of another.
constexpr bool accepts(Kind wanted, Kind given) {
  const bool is_scalar = given == Kind::kInt || given == Kind::kFloat || given == Kind::kBool;
  if (wanted == Kind::kOperand) return is_scalar || given == Kind::kArray;
  if (wanted == Kind::kScalar) return is_scalar;
  return given == wanted ||
         (given == Kind::kInt && (wanted == Kind::kFloat || wanted == Kind::kInts)) ||
         (given == Kind::kFloat && wanted == Kind::kFloats);
}

inline constexpr int kMaxParams = 24;
inline constexpr int kVariadic = -1;

// An argument as the caller gave it. Only the field of its kind is set; lists and text are
// borrowed.
struct Argument {
  // User-provided, since clearing the whole struct at once is slower than setting its fields.
  Argument() {}  // NOLINT(modernize-use-equals-default)

  Kind kind = Kind::kNone;
  int64_t integer = 0;  // also a bool, a dtype or a device
  double real = 0;
  Ints integers;
  std::span<const double> reals;
  std::string_view text;
  VariablePtr array;
  std::vector<VariablePtr> arrays;
  std::shared_ptr<Generator> generator;

  Scalar scalar() const {
    if (kind == Kind::kFloat) return real;
    return kind == Kind::kBool ? Scalar(integer != 0) : Scalar(integer);
  }
};

// An array that an op may build its result in, if the dispatcher says so: that is, when the call is
// in place, nothing is being recorded and nobody else shares the storage.
struct Target : Value {
  bool expendable = false;
  // The same, but slices share the storage, so only a part that they cannot see may be written.
  bool expendable_where_unseen = false;

  Target() {}  // NOLINT(modernize-use-equals-default): see Tensor()
  explicit Target(Value value) : Value(std::move(value)) {}

  // For a tensor that the calling op has only just made.
  static Target scratch(Tensor tensor) {
    Target target(std::move(tensor));
    target.expendable = true;
    return target;
  }
};

// An array or, where the tensor is undefined, a scalar.
struct Operand : Target {
  Scalar scalar;

  Operand() {}  // NOLINT(modernize-use-equals-default): see Tensor()
  // NOLINTBEGIN(google-explicit-constructor): formulas mix these freely
  Operand(const Value& value) : Target(value) {}
  Operand(const Tensor& tensor) : Target(tensor) {}
  Operand(Scalar value) : scalar(value) {}
  Operand(double value) : scalar(value) {}
  Operand(int value) : scalar(value) {}
  // NOLINTEND(google-explicit-constructor)
};

// An argument made ready for its op.
struct Input {
  explicit Input(const Argument& given) : argument(&given) {}

  const Argument* argument;
  Operand operand;
  std::vector<Value> values;
  Tensor* written = nullptr;  // exclusive, and locked until the op returns
};

struct Param {
  std::string name;
  Kind kind;
  bool written = false;
  std::string default_text;  // empty if the argument is required
  Argument default_value;
};

enum OpFlags : uint32_t {
  kNoGradient = 0,
  kDifferentiable = 1,
  // Its arrays may be on different devices.
  kCrossesDevices = 2,
  // Any other op is refused a complex array.
  kTakesComplex = 4,
};

// An op's results. There is usually just one, which then costs no allocation.
class Results {
 public:
  size_t size() const { return first_ == nullptr ? 0 : 1 + rest_.size(); }
  VariablePtr& operator[](size_t index) { return index == 0 ? first_ : rest_[index - 1]; }

  void add(Value&& value) {
    (first_ == nullptr ? first_ : rest_.emplace_back()) =
        std::make_shared<Variable>(std::move(value));
  }

 private:
  VariablePtr first_;
  std::vector<VariablePtr> rest_;
};

// What mixed precision does to an op's floating inputs.
enum class Precision { kAsGiven, kNarrow, kWide };

struct Op {
  std::string name;
  std::string summary;
  std::string schema;
  std::vector<Param> params;
  int result_count;
  uint32_t flags;
  std::function<void(const Input* inputs, Results& results)> run;
  Precision precision = Precision::kAsGiven;
};

}  // namespace tn
