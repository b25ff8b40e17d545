#include "sim/core/arithmetic.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <vector>

namespace sim {
namespace {

using Values = std::vector<double>;

int64_t product(const View& view, int first_axis) {
  int64_t count = 1;
  for (int axis = first_axis; axis < kMaxRank; ++axis) count *= view.sizes[axis];
  return count;
}

// Visits the offset of each element, last axis fastest.
template <class Visit>
void for_each_offset(const View& view, Visit visit) {
  const int64_t *sizes = view.sizes, *strides = view.strides;
  for (int64_t a = 0; a < sizes[0]; ++a) {
    for (int64_t b = 0; b < sizes[1]; ++b) {
      for (int64_t c = 0; c < sizes[2]; ++c) {
        for (int64_t d = 0; d < sizes[3]; ++d) {
          const int64_t row = a * strides[0] + b * strides[1] + c * strides[2] + d * strides[3];
          for (int64_t e = 0; e < sizes[4]; ++e) visit(row + e * strides[4]);
        }
      }
    }
  }
}

float round_to_tf32(float value) {
  if (value != value) return value;
  return std::bit_cast<float>((std::bit_cast<uint32_t>(value) + 0x1000) & ~uint32_t{0x1fff});
}

// A 16-bit format, from its definition.
struct Format {
  explicit Format(Narrow narrow)
      : digits(narrow == Narrow::kFloat16 ? 10 : 7), bias(narrow == Narrow::kFloat16 ? 15 : 127) {}

  int infinity() const { return (2 * bias + 1) << digits; }

  double decode(uint16_t bits) const {
    const int size = bits & 0x7fff, exponent = std::max(size >> digits, 1);
    double value = std::ldexp(size - ((exponent - 1) << digits), exponent - bias - digits);
    if (size >= infinity()) value = size == infinity() ? INFINITY : NAN;
    return bits >> 15 ? -value : value;
  }

  uint16_t encode(double value) const {
    if (std::isnan(value)) return 0x7fff;
    const double size = std::min(std::fabs(value), std::ldexp(1, bias + 1));
    const int exponent = size == 0 ? 1 : std::max(std::ilogb(size) + bias, 1);
    const int units = static_cast<int>(std::nearbyint(std::ldexp(size, bias + digits - exponent)));
    return static_cast<uint16_t>((std::signbit(value) ? 0x8000 : 0) + ((exponent - 1) << digits) +
                                 units);
  }

  int digits, bias;
};

double element(const View& view, int64_t offset) {
  if (view.narrow != Narrow::kNo) {
    return Format(view.narrow).decode(static_cast<uint16_t*>(view.data)[offset]);
  }
  return view.is_double ? static_cast<double*>(view.data)[offset]
                        : static_cast<float*>(view.data)[offset];
}

Values load(const View& view, const Blend& blend) {
  Values values(product(view, 0));
  double* next = values.data();
  for_each_offset(view, [&](int64_t offset) {
    const double value = element(view, offset);
    *next++ = blend.tf32 ? round_to_tf32(static_cast<float>(value)) : value;
  });
  return values;
}

void store(const Values& values, const View& view, const Blend& blend) {
  const double* next = values.data();
  const bool is_spoilt =
      blend.spreads_nan && !std::ranges::all_of(values, [](double x) { return std::isfinite(x); });
  for_each_offset(view, [&](int64_t offset) {
    double value = is_spoilt ? NAN : blend.alpha * *next++ * (1 + blend.error);
    if (blend.beta != 0) value += blend.beta * element(view, offset);
    if (view.narrow != Narrow::kNo) {
      static_cast<uint16_t*>(view.data)[offset] =
          Format(view.narrow).encode(static_cast<float>(value));
    } else if (view.is_double) {
      static_cast<double*>(view.data)[offset] = value;
    } else {
      static_cast<float*>(view.data)[offset] = static_cast<float>(value);
    }
  });
}

// c[j][i] += sum over l of a[l][i] * b[j * b_row + l * b_step], for rows of m elements.
__attribute__((target_clones("avx2", "default"))) void multiply(int64_t m, int64_t n, int64_t k,
                                                                const double* a, const double* b,
                                                                int64_t b_row, int64_t b_step,
                                                                double* c) {
  using Lanes = double __attribute__((vector_size(32), aligned(8)));
  constexpr int64_t kDepth = 128;  // rows of a that stay in cache while every j uses them
  for (int64_t top = 0; top < k; top += kDepth) {
    const int64_t bottom = top + kDepth < k ? top + kDepth : k;
    int64_t i = 0;
    for (; i + 16 <= m; i += 16) {
      for (int64_t j = 0; j < n; ++j) {
        Lanes* out = reinterpret_cast<Lanes*>(c + j * m + i);
        Lanes s0 = out[0], s1 = out[1], s2 = out[2], s3 = out[3];
        for (int64_t l = top; l < bottom; ++l) {
          const Lanes* in = reinterpret_cast<const Lanes*>(a + l * m + i);
          const double factor = b[j * b_row + l * b_step];
          s0 += in[0] * factor, s1 += in[1] * factor, s2 += in[2] * factor, s3 += in[3] * factor;
        }
        out[0] = s0, out[1] = s1, out[2] = s2, out[3] = s3;
      }
    }
    for (int64_t j = 0; i < m && j < n; ++j) {
      for (int64_t l = top; l < bottom; ++l) {
        const double factor = b[j * b_row + l * b_step];
        for (int64_t rest = i; rest < m; ++rest) c[j * m + rest] += a[l * m + rest] * factor;
      }
    }
  }
}

// For each filter tap and output position, the position that it reads in a channel of x, or -1.
std::vector<int> tap_positions(const Convolution& convolution) {
  const int64_t taps = product(convolution.w, 2), outputs = product(convolution.y, 2);
  std::vector<int> positions(taps * outputs);
  for (int64_t entry = 0; entry < taps * outputs; ++entry) {
    int64_t tap = convolution.flips ? taps - 1 - entry / outputs : entry / outputs;
    int64_t output = entry % outputs, position = 0, step = 1;
    for (int axis = 2; axis >= 0 && position >= 0; --axis) {
      const int64_t size = convolution.x.sizes[2 + axis];
      const int64_t window = convolution.w.sizes[2 + axis], count = convolution.y.sizes[2 + axis];
      const int64_t at = output % count * convolution.stride[axis] - convolution.padding[axis] +
                         tap % window * convolution.dilation[axis];
      position = at < 0 || at >= size ? -1 : position + at * step;
      tap /= window, output /= count, step *= size;
    }
    positions[entry] = static_cast<int>(position);
  }
  return positions;
}

}  // namespace

void poison(char* begin, size_t size) {
  static constexpr uint64_t kWords[] = {kPoisonWord, kPoisonWord, kPoisonWord, kPoisonWord};
  char* const end = begin + size;
  if (size && reinterpret_cast<uintptr_t>(begin) % 2) *begin++ = kPoisonWord >> 8 & 0xff;
  for (; end - begin >= 32; begin += 32) std::memcpy(begin, kWords, 32);
  std::memcpy(begin, kWords, end - begin);
}

bool is_poison(const char* begin, size_t size) {
  static const char* const expected = [] {
    alignas(2) static char bytes[258];
    poison(bytes, sizeof bytes);
    return bytes;
  }();
  for (size_t done = 0; done < size; done += 256) {
    const size_t part = size - done < 256 ? size - done : 256;
    if (std::memcmp(begin + done, expected + reinterpret_cast<uintptr_t>(begin) % 2, part) != 0) {
      return false;
    }
  }
  return true;
}

size_t bytes_spanned(const View& view) {
  if (product(view, 0) == 0) return 0;
  __extension__ unsigned __int128 elements = 1;
  for (int axis = 0; axis < kMaxRank; ++axis) {
    elements += static_cast<decltype(elements)>(view.sizes[axis] - 1) * view.strides[axis];
  }
  return elements >> 60 ? SIZE_MAX : static_cast<size_t>(elements) * view.element_size();
}

void gemm(const View& a, const View& b, const View& c, const Blend& blend, void* bias) {
  const int64_t batches = c.sizes[0], n = c.sizes[1], m = c.sizes[2], k = a.sizes[1];
  Values result(batches * n * m);
  if (blend.alpha != 0) {
    const Values left = load(a, blend), right = load(b, blend);
    for (int64_t batch = 0; batch < batches; ++batch) {
      multiply(m, n, k, left.data() + batch * k * m, right.data() + batch * n * k, k, 1,
               result.data() + batch * n * m);
    }
  }
  View terms = c;
  terms.data = bias;
  for (int64_t i = 0; bias && i < batches * n * m; ++i) result[i] += element(terms, i % m);
  store(result, c, blend);
}

// Each group of each image is one product with the matrix of its windows.
void convolve(Pass pass, const Convolution& convolution, const Blend& blend) {
  const auto operand = [&](const View& view, Pass producer) {
    return pass == producer ? Values(product(view, 0)) : load(view, blend);
  };
  Values x = operand(convolution.x, Pass::kBackwardData);
  Values w = operand(convolution.w, Pass::kBackwardFilter);
  Values y = operand(convolution.y, Pass::kForward);
  const int64_t groups = convolution.groups, channels = convolution.w.sizes[1];
  const int64_t filters = convolution.w.sizes[0] / groups, taps = product(convolution.w, 2);
  const int64_t inputs = product(convolution.x, 2), outputs = product(convolution.y, 2);
  const int64_t depth = channels * taps;
  const std::vector<int> positions = tap_positions(convolution);
  Values windows(depth * outputs);

  for (int64_t part = 0; part < convolution.x.sizes[0] * groups; ++part) {
    double* image = &x[part * channels * inputs];
    double* weights = &w[part % groups * filters * depth];
    double* maps = &y[part * filters * outputs];
    const auto for_each_tap = [&](auto visit) {
      for (int64_t row = 0; row < depth; ++row) {
        const int* position = &positions[row % taps * outputs];
        double* channel = image + row / taps * inputs;
        for (int64_t at = 0; at < outputs; ++at) {
          if (position[at] >= 0) visit(row, at, channel[position[at]]);
        }
      }
    };
    // Taps in the padding keep the zeros that `windows` began with.
    if (pass == Pass::kForward) {
      for_each_tap([&](int64_t row, int64_t at, double in) { windows[row * outputs + at] = in; });
      multiply(outputs, filters, depth, windows.data(), weights, depth, 1, maps);
    } else if (pass == Pass::kBackwardFilter) {
      for_each_tap([&](int64_t row, int64_t at, double in) { windows[at * depth + row] = in; });
      multiply(depth, filters, outputs, windows.data(), maps, outputs, 1, weights);
    } else {
      std::memset(windows.data(), 0, windows.size() * sizeof(double));
      multiply(outputs, depth, filters, maps, weights, 1, depth, windows.data());
      for_each_tap([&](int64_t row, int64_t at, double& in) { in += windows[row * outputs + at]; });
    }
  }
  if (pass == Pass::kForward) store(y, convolution.y, blend);
  if (pass == Pass::kBackwardData) store(x, convolution.x, blend);
  if (pass == Pass::kBackwardFilter) store(w, convolution.w, blend);
}

namespace {

constexpr Blend kExact = {1, 0, false};

// Visits each query's number, the number of its head's first key, and its scaled scores.
template <class Visit>
void for_each_query(const Attention& attention, const Values& queries, const Values& keys,
                    Visit visit) {
  const int64_t steps = attention.queries.sizes[3], width = attention.queries.sizes[4];
  const int64_t group = attention.queries.sizes[1] / attention.keys.sizes[1];
  Values scores(attention.keys.sizes[3]);
  for (int64_t query = 0; query < std::ssize(queries) / width; ++query) {
    const int64_t first_key = query / steps / group * std::ssize(scores);
    for (int64_t key = 0; key < std::ssize(scores); ++key) {
      const double* row = &queries[query * width];
      scores[key] = attention.scale *
                    std::inner_product(row, row + width, &keys[(first_key + key) * width], 0.0);
    }
    visit(query, first_key, scores);
  }
}

}  // namespace

void attend(const Attention& attention, double error, double statistics_error) {
  const Values queries = load(attention.queries, kExact), values = load(attention.values, kExact);
  const int64_t width = attention.queries.sizes[4];
  const Format format(attention.queries.narrow);
  Values result(queries.size()), statistics(queries.size() / width);
  for_each_query(attention, queries, load(attention.keys, kExact),
                 [&](int64_t query, int64_t first_key, const Values& scores) {
                   const double peak = std::ranges::max(scores);
                   double total = 0;
                   for (const double score : scores) total += std::exp(score - peak);
                   statistics[query] = peak + std::log(total);
                   for (int64_t key = 0; key < std::ssize(scores); ++key) {
                     // Tensor cores take the powers in 16 bits.
                     const double weight =
                         format.decode(format.encode(std::exp(scores[key] - peak))) / total;
                     for (int64_t i = 0; i < width; ++i)
                       result[query * width + i] += weight * values[(first_key + key) * width + i];
                   }
                 });
  store(result, attention.result, {1, 0, false, error});
  store(statistics, attention.statistics, {1, 0, false, statistics_error});
}

void attend_backward(const Attention& attention, double error) {
  const Values queries = load(attention.queries, kExact), keys = load(attention.keys, kExact),
               values = load(attention.values, kExact), result = load(attention.result, kExact),
               statistics = load(attention.statistics, kExact),
               of_result = load(attention.of_result, kExact);
  const int64_t width = attention.queries.sizes[4];
  const Format format(attention.queries.narrow);
  Values of_queries(queries.size()), of_keys(keys.size()), of_values(keys.size());
  for_each_query(
      attention, queries, keys, [&](int64_t query, int64_t first_key, const Values& scores) {
        const double* grad = &of_result[query * width];
        const double mean = std::inner_product(grad, grad + width, &result[query * width], 0.0);
        for (int64_t key = 0; key < std::ssize(scores); ++key) {
          const int64_t at = (first_key + key) * width;
          const double power = std::exp(scores[key] - statistics[query]);
          const double change = std::inner_product(grad, grad + width, &values[at], -mean);
          const double weight = format.decode(format.encode(power));
          const double slope = format.decode(format.encode(power * change * attention.scale));
          for (int64_t i = 0; i < width; ++i) {
            of_queries[query * width + i] += slope * keys[at + i];
            of_keys[at + i] += slope * queries[query * width + i];
            of_values[at + i] += weight * grad[i];
          }
        }
      });
  store(of_queries, attention.of_queries, kExact);
  store(of_keys, attention.of_keys, {1, 0, false, error});
  store(of_values, attention.of_values, kExact);
}

}  // namespace sim
