// The arguments of one call in the op table: first as a recipe, then with drawn values.
#pragma once

#include <string>
#include <vector>

#include "support/tensor.h"

namespace tenon::test {

/// Stands for each dtype in turn.
inline constexpr tn_dtype kTestedDtype = -1;

/// Where an input's values come from. Integer dtypes draw from four times the range.
struct Range {
  double low = -2;
  double high = 2;
  bool either_sign = false;
};
inline constexpr Range kPositive{0.5, 2};
inline constexpr Range kNonZero{0.5, 2, true};

/// How to make one input array.
struct Recipe {
  enum class Fill { kRandom, kGiven, kSpecial, kIndices };

  Fill fill = Fill::kRandom;
  tn_dtype dtype = kTestedDtype;
  Shape shape{};
  Range range{};
  Values given{};
};

struct Argument {
  Argument();
  Argument(const Argument& other);
  Argument& operator=(const Argument& other);
  ~Argument();
  // NOLINTBEGIN(google-explicit-constructor)
  Argument(bool value);
  Argument(int value);
  Argument(int64_t value);
  Argument(double value);
  // NOLINTEND(google-explicit-constructor)

  tn_kind kind = TN_KIND_NONE;
  double real = 0;
  Ints integers;  // a list, or the one value of an integer, bool, dtype or generator
  Values reals;
  const char* text = nullptr;
  std::vector<Recipe> recipes;
  std::vector<Tensor> tensors;  // drawn from the recipes
};

Argument none();
Argument ints(const Ints& values);
Argument reals(const Values& values);
/// `text` is a string literal.
Argument word(const char* text);
/// Random values of the tested dtype.
Argument input(const Shape& shape, Range range = {});
/// Random values of one dtype.
Argument input_of(tn_dtype dtype, const Shape& shape, Range range = {});
/// These values, in the tested dtype unless another is named.
Argument given(const Shape& shape, const Values& values, tn_dtype dtype = kTestedDtype);
/// Random whole numbers in [low, high], which are not differentiated whatever their dtype.
Argument indices(const Shape& shape, int64_t low, int64_t high, tn_dtype dtype = TN_INT64);
/// The awkward values of the tested dtype, along the first of `rank` axes. Inputs of different
/// ranks therefore broadcast to every combination.
Argument special_values(size_t rank = 1);
Argument list_of(const std::vector<Argument>& arrays);
Argument dtype(tn_dtype value = kTestedDtype);
Argument tested_device();
Argument generator(uint64_t seed, uint64_t position = 0);

using Call = std::vector<Argument>;

/// A call with its values, as a reference sees it. A fallback stands for an argument that was left
/// out, so the engine's defaults are tested too.
struct Arguments {
  Call items;

  bool has(size_t i) const { return i < items.size() && items[i].kind != TN_KIND_NONE; }
  const Tensor& tensor(size_t i) const { return items.at(i).tensors.at(0); }
  /// An array, or a scalar as an array of rank 0.
  Tensor operand(size_t i) const;
  double real(size_t i, double fallback = 0) const { return has(i) ? items[i].real : fallback; }
  int64_t integer(size_t i, int64_t fallback = 0) const {
    return has(i) ? items[i].integers.at(0) : fallback;
  }
  bool flag(size_t i, bool fallback = false) const { return integer(i, fallback ? 1 : 0) != 0; }
  tn_dtype dtype(size_t i, tn_dtype fallback = TN_FLOAT32) const {
    return static_cast<tn_dtype>(integer(i, fallback));
  }
  Ints ints(size_t i, const Ints& fallback = {}) const {
    return has(i) ? items[i].integers : fallback;
  }
  Values reals(size_t i, const Values& fallback = {}) const {
    return has(i) ? items[i].reals : fallback;
  }
  std::string word(size_t i, const char* fallback = "") const {
    return has(i) ? items[i].text : fallback;
  }

  /// PyTorch's result type of the arrays and scalars at these positions.
  tn_dtype common_dtype(const Ints& positions) const;
  /// The elements in all the arrays.
  int64_t size() const;
  std::string to_text() const;
};

/// Draws the arrays. Those of the tested dtype take `first` and `second` by turns.
Arguments draw(const Call& call, tn_dtype first, tn_dtype second, Random& random);

}  // namespace tenon::test
