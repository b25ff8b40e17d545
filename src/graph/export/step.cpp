#include "graph/export/step.h"

#include <algorithm>
#include <cmath>

#include "array/compute.h"
#include "array/device_table.h"
#include "graph/export/builder.h"
#include "ops/core/promotion.h"
#include "ops/core/reductions.h"

namespace tn::graph::exporting {
namespace {

Backend& host() { return backend_for(Device::cpu()); }

Scalar scalar_in(const TracedArgument& argument) {
  if (!argument.reals.empty()) return argument.reals[0];
  const int64_t integer = argument.integers.at(0);
  return argument.kind == Kind::kBool ? Scalar(integer != 0) : Scalar(integer);
}

// By their bits, so that a NaN equals itself.
bool is_same_number(Scalar a, Scalar b) {
  if (!a.is_floating() || !b.is_floating())
    return a.kind() == b.kind() && a.integer() == b.integer();
  return std::bit_cast<uint64_t>(a.real()) == std::bit_cast<uint64_t>(b.real());
}

}  // namespace

Sizes shape_in_runs(const PerRun<Trace>& traces, const PerRun<int32_t>& values) {
  Sizes sizes(traces[0].values[values[0]].shape.size());
  for (int run = 0; run < kRuns; ++run) {
    const Dims& shape = traces[run].values[values[run]].shape;
    if (shape.size() != std::ssize(sizes)) refuse("with a rank that depends on the batch size");
    for (int axis = 0; axis < shape.size(); ++axis) sizes[axis].in_run[run] = shape[axis];
  }
  return sizes;
}

Term Step::operator[](int place) const {
  return has(place) ? terms_[argument(place).arrays.at(0)] : Term();
}

Term Step::as(int place, DType dtype) const {
  if (!has(place) || is_array(place)) return cast((*this)[place], dtype);
  const Scalar first = scalar_in(argument(place));
  for (int run = 1; run < kRuns; ++run) {
    if (!is_same_number(scalar_in(argument(place, run)), first)) {
      return cast(number(sizes(place)[0]), dtype);
    }
  }
  return builder_.add_constant(full({}, first, dtype, host()));
}

Terms Step::list(int place) const {
  Terms items;
  for (const int32_t value : argument(place).arrays) items.push_back(terms_[value]);
  return items;
}

Terms Step::list(int place, DType dtype) const {
  Terms items = list(place);
  for (Term& item : items) item = cast(item, dtype);
  return items;
}

Sizes Step::shape(int place, int item) const {
  if (argument(place).arrays.empty()) return {};
  PerRun<int32_t> values;
  for (int run = 0; run < kRuns; ++run) values[run] = argument(place, run).arrays[item];
  return shape_in_runs(traces_, values);
}

int Step::rank(int place, int item) const { return static_cast<int>(shape(place, item).size()); }

DType Step::common_dtype() const {
  const size_t count = call(0).arguments.size();
  std::vector<Operand> operands(count);
  std::vector<const Operand*> pointers;
  for (int place = 0; place < static_cast<int>(count); ++place) {
    operands[place] = is_array(place)
                          ? Operand(empty(Dims(rank(place), 1), (*this)[place].dtype, host()))
                          : Operand(scalar_in(argument(place)));
    pointers.push_back(&operands[place]);
  }
  return tn::common_dtype(pointers);
}

Scalar Step::scalar(int place) const {
  const Scalar first = scalar_in(argument(place));
  for (int run = 1; run < kRuns; ++run) {
    if (!is_same_number(scalar_in(argument(place, run)), first)) {
      refuse(tn::text("with a ", call(0).op->params[place].name, " that follows the batch size"));
    }
  }
  return first;
}

const std::string& Step::text(int place) const { return argument(place).text; }

Dims Step::per_axis(int place, int count) const {
  const IntList values = integers(place);
  return values.size() == 1 ? Dims(count, values[0]) : Dims(values);
}

Dims Step::axes(int place) const {
  return axes_in(has(place) ? to_axis_mask(integers(place), rank(0)) : ~0U, rank(0));
}

Sizes Step::sizes(int place) const {
  Sizes all(argument(place).integers.size() + argument(place).reals.size());
  for (int run = 0; run < kRuns; ++run) {
    const TracedArgument& given = argument(place, run);
    for (size_t i = 0; i < given.integers.size(); ++i) all[i].in_run[run] = given.integers[i];
    for (size_t i = 0; i < given.reals.size(); ++i) {
      const double real = given.reals[i];
      if (real != std::trunc(real) || std::abs(real) > 0x1p53) {
        refuse("with a fraction that depends on the batch size");
      }
      all[i].in_run[run] = static_cast<int64_t>(real);
    }
  }
  return all;
}

Sizes Step::result_shape(int result) const {
  PerRun<int32_t> values;
  for (int run = 0; run < kRuns; ++run) values[run] = call(run).results[result];
  return shape_in_runs(traces_, values);
}

Term Step::constant(const Array& array) const {
  return builder_.add_constant(array.variable()->snapshot(false));
}

// One size can be left to the runtime, so that most shapes are constants.
Term Step::reshaped(Term x, Sizes shape) const {
  const auto free = std::ranges::find_if_not(shape, &Size::is_fixed);
  if (std::ranges::count(shape, Size(0)) > 0) return reshape(x, vector(shape));
  if (free != shape.end()) *free = -1;
  return node("Reshape", {x, vector(shape)});
}

const Translation* Translations::find(std::string_view op_name) {
  // Never destroyed: other threads may still export while the process exits.
  static const Translations& translations = *[] {
    auto* made = new Translations;
    for (const auto* file = TranslationDefinitions::latest; file != nullptr;
         file = file->earlier_) {
      file->define_(*made);
    }
    return made;
  }();
  const auto found = translations.all_.find(op_name);
  return found == translations.all_.end() ? nullptr : &found->second;
}

}  // namespace tn::graph::exporting
