// The loops over elements. Products are summed in double, whatever the type of the data.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sim {

// A NaN as float16, bfloat16, float32 and float64, and a huge integer.
constexpr uint64_t kPoisonWord = 0x7ff57ff57ff57ff5;
void poison(char* begin, size_t size);
bool is_poison(const char* begin, size_t size);

constexpr int kMaxRank = 5;

enum class Narrow { kNo, kFloat16, kBfloat16 };

// Strided device memory. Axes that are not needed have size 1.
struct View {
  void* data;
  bool is_double;
  int64_t sizes[kMaxRank];
  int64_t strides[kMaxRank];
  Narrow narrow = Narrow::kNo;

  size_t element_size() const { return narrow != Narrow::kNo ? 2 : is_double ? 8 : 4; }
};

// From the first element to the end of the last, for strides that are not negative.
size_t bytes_spanned(const View& view);

// result = alpha * product + beta * result, where a beta of 0 leaves the result unread.
struct Blend {
  double alpha, beta;
  bool tf32;                 // round the inputs to 10 bits of mantissa
  double error = 0.0;        // relative, put on the product
  bool spreads_nan = false;  // one sum that is not finite makes every result NaN
};

// a is (batch, k, m), b is (batch, n, k) and c is (batch, n, m). A bias has m elements of c's type.
void gemm(const View& a, const View& b, const View& c, const Blend& blend, void* bias = nullptr);

enum class Pass { kForward, kBackwardData, kBackwardFilter };

// x is (n, c, depth, height, width), w is (k, c / groups, ...) and y is (n, k, ...).
struct Convolution {
  View x, w, y;
  int padding[3], stride[3], dilation[3];
  int groups;
  bool flips;
};

void convolve(Pass pass, const Convolution& convolution, const Blend& blend);

// Each is (batch, heads, 1, steps, width). The statistics are each query's log-sum-exp.
struct Attention {
  View queries, keys, values, result, statistics;
  View of_result, of_queries, of_keys, of_values;  // for the gradient
  double scale;
};

// Writes the result and the statistics, each with that relative error.
void attend(const Attention& attention, double error, double statistics_error);
// Reads those two, and writes the gradients of the queries, keys and values.
void attend_backward(const Attention& attention, double error);

}  // namespace sim
