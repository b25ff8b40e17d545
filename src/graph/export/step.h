// How each op is written in ONNX. A translation is a few lines in the file for its family:
//
//   const TranslationDefinitions kLayers([](Translations& all) {
//     all.define("softmax", [](const Step& step) {
//       return node("Softmax", {step.wide(0)}, {{"axis", step.axis(1)}});
//     });
//   });
#pragma once

#include <map>

#include "graph/export/batch.h"
#include "graph/shorthand.h"

namespace tn::graph::exporting {

// One call of an op, as all the runs made it. Arguments go by their places in the op's schema.
class Step {
 public:
  // `terms` has those of the first run's values.
  Step(const PerRun<Trace>& traces, const PerRun<int32_t>& calls, const Terms& terms,
       Builder& builder, Batch& batch)
      : traces_(traces), calls_(calls), terms_(terms), builder_(builder), batch_(batch) {}

  const std::string& op_name() const { return call(0).op->name; }
  bool has(int place) const { return argument(place).kind != Kind::kNone; }
  bool is_array(int place) const { return argument(place).kind == Kind::kArray; }

  // An array in its own dtype, or undefined if it was left out.
  Term operator[](int place) const;
  // An array or a scalar.
  Term as(int place, DType dtype) const;
  // The same in the type that the op computes in: float32, float64 or int64.
  Term wide(int place) const { return as(place, compute_type(result_dtype())); }
  Terms list(int place) const;
  Terms list(int place, DType dtype) const;
  // Of an array, or of one item of a list. A scalar has rank 0.
  Sizes shape(int place, int item = 0) const;
  int rank(int place, int item = 0) const;
  // The dtype in which the operands of a pointwise op meet.
  DType common_dtype() const;

  // These refuse an argument that follows the batch size.
  Scalar scalar(int place) const;
  int64_t integer(int place) const { return scalar(place).integer(); }
  double real(int place) const { return scalar(place).real(); }
  bool flag(int place) const { return integer(place) != 0; }
  const std::string& text(int place) const;
  IntList integers(int place) const { return fixed(sizes(place)); }
  // A list with one value for each of `count` axes, or one for all.
  Dims per_axis(int place, int count) const;
  // An axis of the first argument, from 0.
  int axis(int place) const { return to_axis(integer(place), rank(0)); }
  // Axes of the first argument, in ascending order. If they were left out, all of them.
  Dims axes(int place) const;
  // Whole numbers, which may follow the batch size.
  Sizes sizes(int place) const;

  DType result_dtype() const { return traces_[0].values[call(0).results[0]].dtype; }
  Sizes result_shape(int result = 0) const;
  int result_count() const { return static_cast<int>(call(0).results.size()); }

  Term vector(const Sizes& sizes) const { return batch_.vector(sizes); }
  Term number(const Size& size) const { return batch_.scalar(size); }
  Term constant(const Array& array) const;
  // x, which has the result's elements, in the result's shape.
  Term reshaped(Term x) const { return reshaped(x, result_shape()); }
  Term reshaped(Term x, Sizes shape) const;

 private:
  const TracedCall& call(int run) const { return traces_[run].calls[calls_[run]]; }
  const TracedArgument& argument(int place, int run = 0) const {
    return call(run).arguments[place];
  }

  const PerRun<Trace>& traces_;
  const PerRun<int32_t>& calls_;
  const Terms& terms_;
  Builder& builder_;
  Batch& batch_;
};

// The shape of one value, whose rank is the same in every run.
Sizes shape_in_runs(const PerRun<Trace>& traces, const PerRun<int32_t>& values);

// Results may be left in any dtype, as each is then converted to the one that the op gave.
struct Translation {
  Term (*one)(const Step&) = nullptr;
  Terms (*several)(const Step&) = nullptr;
};

class Translations {
 public:
  // Null if the op has none.
  static const Translation* find(std::string_view op_name);

  void define(const char* op_name, Term (*one)(const Step&)) { all_[op_name].one = one; }
  void define(const char* op_name, Terms (*several)(const Step&)) {
    all_[op_name].several = several;
  }

 private:
  std::map<std::string_view, Translation> all_;
};

// A file of translations has one of these at namespace scope.
class TranslationDefinitions {
 public:
  explicit TranslationDefinitions(void (*define)(Translations&)) noexcept
      : define_(define), earlier_(std::exchange(latest, this)) {}

 private:
  friend class Translations;

  static inline constinit const TranslationDefinitions* latest = nullptr;

  void (*define_)(Translations&);
  const TranslationDefinitions* earlier_;
};

}  // namespace tn::graph::exporting
