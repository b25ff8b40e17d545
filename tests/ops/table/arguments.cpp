#include "ops/table/arguments.h"

#include <cmath>

namespace tenon::test {
namespace {

Argument of_kind(tn_kind kind, const Ints& integers) {
  Argument argument;
  argument.kind = kind;
  argument.integers = integers;
  return argument;
}

Argument array_from(const Recipe& recipe) {
  Argument argument = of_kind(TN_KIND_ARRAY, {});
  argument.recipes = {recipe};
  return argument;
}

Values awkward_values(tn_dtype dtype) {
  if (dtype == TN_BOOL) return {0, 1};
  // A negative value would wrap to one whose products the float64 references cannot hold.
  if (dtype == TN_UINT32 || dtype == TN_UINT64) return {0, 1, 2, 7, 127, 255, 0x1p24 + 1};
  // 2^24 + 1 does not survive float32, yet its products are exact in the float64 references.
  if (!is_floating(dtype)) return {0, 1, -1, 2, -2, 7, 127, -128, 255, 0x1p24 + 1, -0x1p24 - 1};
  const FloatFormat format = format_of(dtype);
  const double subnormal = format.smallest_normal() * format.epsilon();
  const double last_with_a_half = 1 / format.epsilon() - 0.5;
  Values values{kNaN};
  // The middle ones lie about where exp leaves the range of float32, and of float64.
  for (const double size : {0.0, subnormal, format.smallest_normal(), 1e-20, 1e-4,
                            0.5 - format.epsilon() / 4, 0.5, 1.0, 2.5, 3.0, 20.0, 88.5, 100.0,
                            709.5, 740.0, last_with_a_half, 1e20, format.largest(), kInfinity}) {
    values.push_back(size);
    values.push_back(-size);
  }
  return values;
}

double random_value(const Recipe& recipe, tn_dtype dtype, Random& random) {
  const Range& range = recipe.range;
  if (recipe.fill == Recipe::Fill::kIndices) return std::floor(random.real(range.low, range.high));
  if (dtype == TN_BOOL) return random.one_in(2) ? 1 : 0;
  double value = random.real(range.low, range.high);
  if (range.either_sign && random.one_in(2)) value = -value;
  if (category_of(dtype) >= Category::kFloating) return value;
  return std::round(4 * (is_unsigned(dtype) ? std::fabs(value) : value));
}

Tensor draw_tensor(const Recipe& recipe, tn_dtype dtype, Random& random) {
  Tensor tensor{dtype, recipe.shape, recipe.given};
  if (recipe.fill == Recipe::Fill::kSpecial) {
    tensor.values = awkward_values(dtype);
    tensor.shape[0] = tensor.size();
  } else if (recipe.fill != Recipe::Fill::kGiven) {
    tensor.values.resize(size_of(recipe.shape));
    for (double& value : tensor.values) value = random_value(recipe, dtype, random);
  }
  return cast(tensor, dtype);
}

std::string text_of(const Argument& argument) {
  switch (argument.kind) {
    case TN_KIND_NONE:
      return "none";
    case TN_KIND_DEVICE:
      return "device";
    case TN_KIND_DTYPE:
      return tn_dtype_name(static_cast<tn_dtype>(argument.integers[0]));
    case TN_KIND_STRING:
      return argument.text;
    case TN_KIND_FLOATS:
      return std::to_string(argument.reals.size()) + " floats";
    case TN_KIND_INTS:
    case TN_KIND_GENERATOR:
      return to_text(argument.integers);
    case TN_KIND_ARRAY:
    case TN_KIND_ARRAYS:
      break;
    default:
      return to_text(argument.real);
  }
  std::string text;
  for (const Tensor& tensor : argument.tensors) {
    text += (text.empty() ? "" : " ") + (tn_dtype_name(tensor.dtype) + to_text(tensor.shape));
  }
  return text;
}

}  // namespace

// Out of line, since the rows hold thousands of arguments.
Argument::Argument() = default;
Argument::Argument(const Argument& other) = default;
Argument& Argument::operator=(const Argument& other) = default;
Argument::~Argument() = default;

Argument::Argument(bool value) : Argument(value ? 1 : 0) { kind = TN_KIND_BOOL; }
Argument::Argument(int value) : Argument(int64_t{value}) {}
Argument::Argument(int64_t value)
    : kind(TN_KIND_INT), real(static_cast<double>(value)), integers{value} {}
Argument::Argument(double value) : kind(TN_KIND_FLOAT), real(value) {}

Argument none() { return {}; }
Argument ints(const Ints& values) { return of_kind(TN_KIND_INTS, values); }
Argument input(const Shape& shape, Range range) { return input_of(kTestedDtype, shape, range); }

Argument reals(const Values& values) {
  Argument argument = of_kind(TN_KIND_FLOATS, {});
  argument.reals = values;
  return argument;
}

Argument word(const char* text) {
  Argument argument = of_kind(TN_KIND_STRING, {});
  argument.text = text;
  return argument;
}

Argument input_of(tn_dtype dtype, const Shape& shape, Range range) {
  return array_from({Recipe::Fill::kRandom, dtype, shape, range});
}

Argument given(const Shape& shape, const Values& values, tn_dtype dtype) {
  return array_from({Recipe::Fill::kGiven, dtype, shape, {}, values});
}

Argument indices(const Shape& shape, int64_t low, int64_t high, tn_dtype dtype) {
  const Range range{static_cast<double>(low), static_cast<double>(high + 1)};
  return array_from({Recipe::Fill::kIndices, dtype, shape, range});
}

Argument special_values(size_t rank) {
  return array_from({Recipe::Fill::kSpecial, kTestedDtype, Shape(rank, 1)});
}

Argument list_of(const std::vector<Argument>& arrays) {
  Argument list = of_kind(TN_KIND_ARRAYS, {});
  for (const Argument& array : arrays) list.recipes.push_back(array.recipes.at(0));
  return list;
}

Argument dtype(tn_dtype value) { return of_kind(TN_KIND_DTYPE, {value}); }
Argument tested_device() { return of_kind(TN_KIND_DEVICE, {}); }

Argument generator(uint64_t seed, uint64_t position) {
  return of_kind(TN_KIND_GENERATOR, {static_cast<int64_t>(seed), static_cast<int64_t>(position)});
}

Tensor Arguments::operand(size_t i) const {
  switch (items.at(i).kind) {
    case TN_KIND_BOOL:
      return {TN_BOOL, {}, {real(i)}};
    case TN_KIND_INT:
      return {TN_INT64, {}, {real(i)}};
    case TN_KIND_FLOAT:
      return {TN_FLOAT32, {}, {real(i)}};
    default:
      return tensor(i);
  }
}

tn_dtype Arguments::common_dtype(const Ints& positions) const {
  // Arrays, rank-0 arrays and scalars: each counts only if its category beats those before it.
  tn_dtype tiers[] = {TN_BOOL, TN_BOOL, TN_BOOL};
  for (const int64_t i : positions) {
    if (!has(i)) continue;
    if (items[i].tensors.empty()) tiers[2] = promote(tiers[2], operand(i).dtype);
    for (const Tensor& array : items[i].tensors) {
      tn_dtype& tier = tiers[array.rank() > 0 ? 0 : 1];
      tier = promote(tier, array.dtype);
    }
  }
  tn_dtype common = TN_BOOL;
  for (const tn_dtype tier : tiers) {
    if (category_of(tier) > category_of(common)) common = tier;
  }
  return common;
}

int64_t Arguments::size() const {
  int64_t total = 0;
  for (const Argument& argument : items) {
    for (const Tensor& array : argument.tensors) total += array.size();
  }
  return total;
}

std::string Arguments::to_text() const {
  std::string text;
  for (const Argument& argument : items) text += (text.empty() ? "" : ", ") + text_of(argument);
  return text;
}

Arguments draw(const Call& call, tn_dtype first, tn_dtype second, Random& random) {
  Arguments arguments{call};
  int turn = 0;
  for (Argument& argument : arguments.items) {
    if (argument.kind == TN_KIND_DTYPE && argument.integers[0] == kTestedDtype) {
      argument.integers[0] = first;
    }
    for (const Recipe& recipe : argument.recipes) {
      tn_dtype chosen = recipe.dtype;
      if (chosen == kTestedDtype) chosen = turn++ % 2 == 0 ? first : second;
      argument.tensors.push_back(draw_tensor(recipe, chosen, random));
    }
  }
  return arguments;
}

}  // namespace tenon::test
