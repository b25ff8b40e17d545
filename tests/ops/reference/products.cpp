// Each op is a list of terms, result[r] += first[a] * second[b], and an optional bias along one
// axis of the result. The value and the gradients are both sums over that list.
#include "ops/reference/products.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "ops/reference/windows.h"

namespace tenon::test {
namespace {

class Matmul {
 public:
  explicit Matmul(const Arguments& args) {
    Shape a = args.tensor(0).shape;
    Shape b = args.tensor(1).shape;
    const bool has_rows = a.size() > 1;
    const bool has_columns = b.size() > 1;
    inner_ = pop(a);
    rows_ = has_rows ? pop(a) : 1;
    columns_ = has_columns ? pop(b) : 1;
    pop(b);
    shape = broadcast_shapes(a, b);
    a_matrices_ = broadcast_offsets(a, shape);
    b_matrices_ = broadcast_offsets(b, shape);
    if (has_rows) shape.push_back(rows_);
    if (has_columns) shape.push_back(columns_);
  }

  template <class Visit>
  void for_each_term(Visit visit) const {
    for (int64_t batch = 0; batch < std::ssize(a_matrices_); ++batch) {
      for (int64_t i = 0; i < rows_; ++i) {
        for (int64_t k = 0; k < inner_; ++k) {
          for (int64_t j = 0; j < columns_; ++j) {
            visit((batch * rows_ + i) * columns_ + j, (a_matrices_[batch] * rows_ + i) * inner_ + k,
                  (b_matrices_[batch] * inner_ + k) * columns_ + j);
          }
        }
      }
    }
  }

  Shape shape;
  int64_t bias_stride = 1;

 private:
  static int64_t pop(Shape& extents) {
    const int64_t last = extents.back();
    extents.pop_back();
    return last;
  }

  int64_t rows_, inner_, columns_;
  Ints a_matrices_, b_matrices_;
};

class Linear {
 public:
  explicit Linear(const Arguments& args)
      : shape(args.tensor(0).shape), inputs_(shape.back()), outputs_(args.tensor(1).shape[0]) {
    shape.back() = outputs_;
  }

  template <class Visit>
  void for_each_term(Visit visit) const {
    const int64_t size = size_of(shape);
    for (int64_t r = 0; r < size; ++r) {
      const int64_t row = r / outputs_;
      const int64_t unit = r % outputs_;
      for (int64_t k = 0; k < inputs_; ++k) visit(r, row * inputs_ + k, unit * inputs_ + k);
    }
  }

  Shape shape;
  int64_t bias_stride = 1;

 private:
  int64_t inputs_, outputs_;
};

class Convolution {
 public:
  explicit Convolution(const Arguments& args)
      : x_(args.tensor(0).shape),
        weight_(args.tensor(1).shape),
        groups_(args.integer(6, 1)),
        windows_(x_, {Ints(weight_.begin() + 2, weight_.end()), args.ints(3, {1}),
                      args.ints(4, {0}), args.ints(5, {1})}) {
    shape = windows_.result_shape(x_[0], weight_[0]);
    bias_stride = size_of(windows_.output);
  }

  template <class Visit>
  void for_each_term(Visit visit) const {
    const int64_t filters = weight_[0];
    const int64_t depth = weight_[1];
    for (int64_t image = 0; image < x_[0]; ++image) {
      for (int64_t filter = 0; filter < filters; ++filter) {
        const int64_t group = filter / (filters / groups_);
        for (int64_t channel = 0; channel < depth; ++channel) {
          const int64_t plane = (image * x_[1] + group * depth + channel) * windows_.input_size;
          const int64_t kernel = (filter * depth + channel) * windows_.window_size;
          int64_t r = (image * filters + filter) * bias_stride;
          for (const Windows::Window& window : windows_.windows) {
            for (const Windows::Tap& tap : window.taps)
              visit(r, plane + tap.input, kernel + tap.weight);
            ++r;
          }
        }
      }
    }
  }

  Shape shape;
  int64_t bias_stride;

 private:
  Shape x_, weight_;
  int64_t groups_;
  Windows windows_;
};

Tensor empty_sum(tn_dtype dtype, const Shape& shape) {
  Tensor sum = filled(dtype, shape);
  sum.magnitudes = sum.values;
  return sum;
}

void add_term(Tensor& sum, int64_t i, double term) {
  sum.values[i] += term;
  sum.magnitudes[i] += std::fabs(term);
}

template <class Op>
Tensor value_of(const Arguments& args) {
  const Op op(args);
  const Values& first = args.tensor(0).values;
  const Values& second = args.tensor(1).values;
  Tensor result = empty_sum(args.common_dtype({0, 1, 2}), op.shape);
  op.for_each_term(
      [&](int64_t r, int64_t a, int64_t b) { add_term(result, r, first[a] * second[b]); });
  if (args.has(2)) {
    const Tensor& bias = args.tensor(2);
    for (int64_t r = 0; r < result.size(); ++r) {
      add_term(result, r, bias.values[r / op.bias_stride % bias.size()]);
    }
  }
  return result;
}

template <class Op>
std::vector<Tensor> gradients_of(const Arguments& args, const Tensor& seed) {
  const Op op(args);
  const Tensor& first = args.tensor(0);
  const Tensor& second = args.tensor(1);
  std::vector<Tensor> gradients{empty_sum(seed.dtype, first.shape),
                                empty_sum(seed.dtype, second.shape)};
  op.for_each_term([&](int64_t r, int64_t a, int64_t b) {
    add_term(gradients[0], a, seed.values[r] * second.values[b]);
    add_term(gradients[1], b, seed.values[r] * first.values[a]);
  });
  if (args.has(2)) {
    Tensor& bias = gradients.emplace_back(empty_sum(seed.dtype, args.tensor(2).shape));
    for (int64_t r = 0; r < seed.size(); ++r) {
      add_term(bias, r / op.bias_stride % bias.size(), seed.values[r]);
    }
  }
  return gradients;
}

bool is_open_to_winograd(const Arguments& args) {
  const char* setting = std::getenv("TENON_WINOGRAD");
  return (setting == nullptr || std::string(setting) != "0") &&
         args.common_dtype({0, 1, 2}) != TN_FLOAT64 && size_of(args.ints(3, {1})) == 1 &&
         args.integer(6, 1) == 1;
}

/// The convolutions that the documentation lets the engine compute by Winograd's method.
bool may_use_winograd(const Arguments& args) {
  const Shape& weight = args.tensor(1).shape;
  return is_open_to_winograd(args) && weight.size() == 4 && (weight[2] == 3 || weight[2] == 5) &&
         weight[3] == weight[2] && std::min(weight[0], weight[1]) >= 16 &&
         size_of(args.ints(5, {1})) == 1;
}

/// The same along one axis, which only the forward pass does.
bool may_use_winograd_along_a_line(const Arguments& args) {
  const Shape& x = args.tensor(0).shape;
  const Shape& weight = args.tensor(1).shape;
  return is_open_to_winograd(args) && std::min(weight[0], weight[1]) >= 32 &&
         size_of({weight.begin() + 2, weight.end()}) >= 3 &&
         std::count_if(x.begin() + 2, x.end(), [](int64_t size) { return size > 1; }) == 1;
}

/// That method's terms are products of transformed tiles, which neighbouring results share. With A,
/// G and B its three matrices, they are larger than a direct sum's by at most
/// max_i sum_p (A_ip |G_p| |B_p|)^2 / window, in root mean square: 8.2 for 3x3, and 5.8 for 5x5.
/// Along one axis it is the root of that, which is 3.2, 5.8 and 5.5 for three, four and five taps.
constexpr double kSquareGain = 8.2;
constexpr double kLineGain = 5.8;

void use_winograd_terms(Tensor& sum, double gain = kSquareGain) {
  double total = 0;
  double count = 0;
  for (const double magnitude : sum.magnitudes) {
    if (!std::isfinite(magnitude)) continue;
    total += magnitude;
    ++count;
  }
  for (double& magnitude : sum.magnitudes) magnitude = std::max(magnitude, gain * total / count);
}

}  // namespace

Outcome matmul(const Arguments& args) { return value_of<Matmul>(args); }
Outcome linear(const Arguments& args) { return value_of<Linear>(args); }

Outcome convolution(const Arguments& args) {
  Tensor result = value_of<Convolution>(args);
  if (may_use_winograd(args)) use_winograd_terms(result);
  if (may_use_winograd_along_a_line(args)) use_winograd_terms(result, kLineGain);
  return result;
}

double convolution_gradient_gain(const Arguments& args) {
  return may_use_winograd(args) ? kSquareGain : 1;
}

std::vector<Tensor> matmul_gradients(const Arguments& args, const Tensor& seed) {
  return gradients_of<Matmul>(args, seed);
}

std::vector<Tensor> linear_gradients(const Arguments& args, const Tensor& seed) {
  return gradients_of<Linear>(args, seed);
}

std::vector<Tensor> convolution_gradients(const Arguments& args, const Tensor& seed) {
  std::vector<Tensor> gradients = gradients_of<Convolution>(args, seed);
  if (may_use_winograd(args)) {
    use_winograd_terms(gradients[0]);
    use_winograd_terms(gradients[1]);
  }
  return gradients;
}

}  // namespace tenon::test
