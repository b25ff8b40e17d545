#include "diagnostics/format.h"

#include <charconv>
#include <cmath>
#include <vector>

#include "array/compute.h"
#include "array/view.h"
#include "math/convert.h"

namespace tn {
namespace {

constexpr int64_t kMostShownWhole = 1000;
constexpr int64_t kMostShown = 10000;
constexpr int64_t kEdge = 3;
constexpr size_t kLineWidth = 75;
constexpr int kMostDecimals = 8;
constexpr std::string_view kGap = "...";

// Fills `shown` from the two ends of each axis, from `axis` on, on which it is the shorter.
void copy_ends(const Tensor& shown, const Tensor& whole, int axis) {
  if (axis == whole.rank()) return shown.backend().copy(shown, whole);
  if (shown.shape[axis] == whole.shape[axis]) return copy_ends(shown, whole, axis + 1);
  copy_ends(view::narrow(shown, axis, 0, kEdge), view::narrow(whole, axis, 0, kEdge), axis + 1);
  copy_ends(view::narrow(shown, axis, kEdge, kEdge),
            view::narrow(whole, axis, whole.shape[axis] - kEdge, kEdge), axis + 1);
}

Tensor shown_part(Tensor tensor) {
  if (tensor.size() <= kMostShownWhole) return tensor;
  Dims shape = tensor.shape;
  for (int64_t& size : shape) size = std::min(size, 2 * kEdge);
  // Many short axes would still show too much, so the outer ones give their first entry alone.
  for (int axis = 0; element_count(shape) > kMostShown; ++axis) {
    shape[axis] = 1;
    tensor = view::narrow(tensor, axis, 0, 1);
  }
  Tensor shown = empty(shape, tensor.dtype, tensor.backend());
  copy_ends(shown, tensor, 0);
  return shown;
}

template <class... Options>
std::string digits_of(Options... options) {
  std::array<char, 40> digits{};
  return {digits.data(),
          std::to_chars(digits.data(), std::to_address(digits.end()), options...).ptr};
}

double parse(const std::string& digits) {
  double value = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return value;
}

// The decimal of fewest digits that `dtype` would read back as `value`: 0.1, not 0.100000001.
double shortest(double value, DType dtype) {
  if (dtype == DType::kFloat64) return value;
  if (dtype == DType::kFloat32)
    return parse(digits_of(static_cast<float>(value), std::chars_format::scientific));
  const auto narrow = dtype == DType::kFloat16 ? math::to_float16 : math::to_bfloat16;
  for (int decimals = 0;; ++decimals) {
    const double tried = parse(digits_of(value, std::chars_format::scientific, decimals));
    if (narrow(math::narrow_to_odd(tried)) == narrow(static_cast<float>(value))) return tried;
  }
}

struct Numeral {
  std::string whole;
  std::string fraction;
  std::string exponent;  // with its sign

  explicit Numeral(const std::string& digits) {
    const size_t mark = std::min(digits.find('e'), digits.size());
    const size_t point = std::min(digits.find('.'), mark);
    whole = digits.substr(0, point);
    if (point < mark) fraction = digits.substr(point + 1, mark - point - 1);
    if (mark < digits.size()) exponent = digits.substr(mark + 1);
  }
};

Numeral numeral_of(double value, DType dtype, std::chars_format style) {
  Numeral numeral(digits_of(shortest(value, dtype), style));
  if (std::ssize(numeral.fraction) > kMostDecimals) {
    numeral = Numeral(digits_of(value, style, kMostDecimals));
    numeral.fraction.erase(numeral.fraction.find_last_not_of('0') + 1);
  }
  return numeral;
}

bool needs_exponents(const std::vector<double>& values, DType dtype) {
  double least = HUGE_VAL;
  double most = 0;
  for (const double value : values) {
    if (value == 0 || !std::isfinite(value)) continue;
    least = std::min(least, std::abs(value));
    most = std::max(most, std::abs(value));
  }
  if (most == 0) return false;
  least = shortest(least, dtype);
  most = shortest(most, dtype);
  return most >= 1e8 || least < 1e-4 || most / least > 1000;
}

// All in one notation, and of one length after the point, so that the points line up.
std::vector<std::string> real_texts(const std::vector<double>& values, DType dtype) {
  const bool scientific = needs_exponents(values, dtype);
  const auto style = scientific ? std::chars_format::scientific : std::chars_format::fixed;
  size_t decimals = 0;
  size_t exponent_length = 0;
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    const Numeral numeral = numeral_of(value, dtype, style);
    decimals = std::max(decimals, numeral.fraction.size());
    exponent_length = std::max(exponent_length, numeral.exponent.size());
  }

  std::vector<std::string> texts;
  for (const double value : values) {
    if (!std::isfinite(value)) {
      texts.push_back(std::isnan(value) ? "nan" : digits_of(value));
    } else if (scientific) {
      Numeral numeral(digits_of(value, style, static_cast<int>(decimals)));
      numeral.exponent.insert(
          1, std::max(exponent_length, numeral.exponent.size()) - numeral.exponent.size(), '0');
      texts.push_back(text(numeral.whole, ".", numeral.fraction, "e", numeral.exponent));
    } else {
      Numeral numeral = numeral_of(value, dtype, style);
      numeral.fraction.resize(decimals, ' ');
      texts.push_back(text(numeral.whole, ".", numeral.fraction));
    }
  }
  return texts;
}

std::vector<std::string> complex_texts(const Tensor& tensor) {
  std::vector<float> parts(2 * tensor.size());
  to_host(parts.data(), tensor);
  std::vector<double> reals;
  std::vector<double> imaginaries;
  for (size_t i = 0; i < parts.size(); i += 2) {
    reals.push_back(parts[i]);
    imaginaries.push_back(parts[i + 1]);
  }
  std::vector<std::string> texts = real_texts(reals, DType::kFloat32);
  std::vector<std::string> tails = real_texts(imaginaries, DType::kFloat32);
  for (size_t i = 0; i < texts.size(); ++i) {
    tails[i].insert(tails[i].find_last_not_of(' ') + 1, 1, 'j');
    if (!tails[i].starts_with('-')) texts[i] += '+';
    texts[i] += tails[i];
  }
  return texts;
}

std::vector<std::string> element_texts(const Tensor& tensor) {
  if (is_complex(tensor.dtype)) return complex_texts(tensor);
  if (is_floating(tensor.dtype)) {
    std::vector<double> values(tensor.size());
    to_host(values.data(), cast(tensor, DType::kFloat64));
    return real_texts(values, tensor.dtype);
  }
  std::vector<std::string> texts;
  std::vector<int64_t> values(tensor.size());
  to_host(values.data(), cast(tensor, DType::kInt64));
  for (const int64_t value : values) {
    const char* truth = value != 0 ? "true" : "false";
    const bool is_unsigned = tensor.dtype == DType::kUint64;
    const std::string digits = is_unsigned ? digits_of(static_cast<uint64_t>(value)) : text(value);
    texts.push_back(tensor.dtype == DType::kBool ? truth : digits);
  }
  return texts;
}

class Printer {
 public:
  Printer(const Dims& shape, const Tensor& shown)
      : shape_(shape), shown_(shown.shape), texts_(element_texts(shown)) {
    for (const std::string& element : texts_) width_ = std::max(width_, element.size());
  }

  std::string print() && {
    print_axis(0);
    return std::move(out_);
  }

 private:
  void print_axis(int axis) {
    if (axis == shape_.size()) {
      const std::string& element = texts_[next_++];
      out_.append(width_ - element.size(), ' ') += element;
      return;
    }
    out_ += '[';
    for (int64_t index = 0; index < shown_[axis]; ++index) {
      if (index > 0) separate(axis, width_);
      print_axis(axis + 1);
      if (shown_[axis] < shape_[axis] && index + 1 == divide_up(shown_[axis], 2)) {
        separate(axis, kGap.size());
        out_ += kGap;
      }
    }
    out_ += ']';
  }

  // A line keeps room for the brackets that may close it.
  void separate(int axis, size_t next_width) {
    out_ += ',';
    const int inner_axes = shape_.size() - 1 - axis;
    const size_t column = out_.size() - (out_.rfind('\n') + 1);
    if (inner_axes == 0 && column + 1 + next_width + shape_.size() <= kLineWidth) {
      out_ += ' ';
    } else {
      out_.append(std::max(inner_axes, 1), '\n').append(axis + 1, ' ');
    }
  }

  Dims shape_;
  Dims shown_;
  std::vector<std::string> texts_;
  size_t width_ = 0;
  size_t next_ = 0;
  std::string out_;
};

}  // namespace

std::string format(const Tensor& tensor) {
  if (tensor.size() == 0) return "[]";
  return Printer(tensor.shape, shown_part(tensor)).print();
}

}  // namespace tn
