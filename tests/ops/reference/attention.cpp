#include "ops/reference/attention.h"

#include <cmath>

#include "ops/reference/layers.h"

namespace tenon::test {
namespace {

/// One query of one head, against all of its keys.
struct Glance {
  int64_t query;  // the place of its row among all the rows of queries
  int64_t first_key;
  Values weights;  // after the softmax
  Values kept;     // what dropout multiplies each by
  /// How many roundings each weight is off by. An error in a score is one in its exponent.
  double doubt;
};

struct AttentionCall {
  explicit AttentionCall(const Arguments& given)
      : args(given), q(given.tensor(0)), k(given.tensor(1)), v(given.tensor(2)) {
    Shape scores = q.shape;
    scores.back() = keys;
    if (args.has(3)) mask_offsets = broadcast_offsets(args.tensor(3).shape, scores);
  }

  static int64_t heads_of(const Tensor& x) { return size_of({x.shape.begin(), x.shape.end() - 2}); }

  double added(int64_t query, int64_t key) const {
    if (args.flag(4) && key > query % steps + args.integer(7)) return -kInfinity;
    if (!args.has(3)) return 0;
    const double mask = args.tensor(3).values[mask_offsets[query * keys + key]];
    if (args.tensor(3).dtype != TN_BOOL) return mask;
    return mask != 0 ? 0 : -kInfinity;
  }

  Glance glance(int64_t query) const {
    const int64_t head = query / steps;
    Glance seen{query, head / (heads_of(q) / heads_of(k)) * keys, Values(keys), Values(keys, 1), 1};
    double top = -kInfinity;
    for (int64_t j = 0; j < keys; ++j) {
      double score = added(query, j);
      double size = std::isinf(score) ? 0 : std::fabs(score);
      for (int64_t d = 0; d < width; ++d) {
        const double term =
            q.values[query * width + d] * k.values[(seen.first_key + j) * width + d] * scale;
        score += term;
        size += std::fabs(term);
      }
      seen.weights[j] = score;
      seen.doubt = std::fmax(seen.doubt, size / 2);
      top = std::fmax(top, score);
    }
    long double sum = 0;  // a long sum in float64 would be as wrong as the engine may be
    for (double& weight : seen.weights)
      sum += weight = std::exp(weight - (top == -kInfinity ? 0 : top));
    const double rate = args.real(6);
    const int64_t line = query % steps * heads_of(q) + head;
    for (int64_t j = 0; j < keys; ++j) {
      if (sum != 0) seen.weights[j] /= static_cast<double>(sum);
      if (rate == 0) continue;
      seen.kept[j] = unit_draw(args, 8, j, line * ((keys + 1) / 2)) < rate ? 0 : 1 / (1 - rate);
    }
    return seen;
  }

  const Arguments& args;
  const Tensor& q;
  const Tensor& k;
  const Tensor& v;
  int64_t steps = q.shape[q.rank() - 2];
  int64_t keys = k.shape[k.rank() - 2];
  int64_t width = q.shape.back();
  int64_t value_width = v.shape.back();
  double scale = args.real(5, 1 / std::sqrt(std::fmax(1, static_cast<double>(width))));
  Ints mask_offsets{};
};

Tensor zero_sums(tn_dtype dtype, const Shape& shape) {
  Tensor sums = filled(dtype, shape);
  sums.magnitudes = sums.values;
  return sums;
}

void add_term(Tensor& sums, int64_t at, double term, double size) {
  sums.values[at] += term;
  sums.magnitudes[at] += std::fabs(size);
}

}  // namespace

Outcome attention(const Arguments& args) {
  const AttentionCall call(args);
  Shape shape = call.q.shape;
  shape.back() = call.value_width;
  Tensor y = zero_sums(args.common_dtype({0, 1, 2}), shape);
  for (int64_t query = 0; query < AttentionCall::heads_of(call.q) * call.steps; ++query) {
    const Glance seen = call.glance(query);
    for (int64_t j = 0; j < call.keys; ++j) {
      for (int64_t d = 0; d < call.value_width; ++d) {
        const double term = seen.weights[j] * seen.kept[j] *
                            call.v.values[(seen.first_key + j) * call.value_width + d];
        add_term(y, query * call.value_width + d, term, term * seen.doubt);
      }
    }
  }
  return y;
}

std::vector<Tensor> attention_gradients(const Arguments& args, const Tensor& seed) {
  const AttentionCall call(args);
  std::vector<Tensor> of;
  const bool mask_has_gradient = args.has(3) && args.tensor(3).dtype != TN_BOOL;
  for (size_t i = 0; i < (mask_has_gradient ? 4U : 3U); ++i)
    of.push_back(zero_sums(args.tensor(i).dtype, args.tensor(i).shape));
  for (int64_t query = 0; query < AttentionCall::heads_of(call.q) * call.steps; ++query) {
    const Glance seen = call.glance(query);
    Tensor slopes = zero_sums(TN_FLOAT64, {call.keys});
    Tensor mean = zero_sums(TN_FLOAT64, {});
    for (int64_t j = 0; j < call.keys; ++j) {
      for (int64_t d = 0; d < call.value_width; ++d) {
        const int64_t at = (seen.first_key + j) * call.value_width + d;
        const double grad = seed.values[query * call.value_width + d] * seen.kept[j];
        add_term(of[2], at, grad * seen.weights[j], grad * seen.weights[j] * seen.doubt);
        add_term(slopes, j, grad * call.v.values[at], grad * call.v.values[at]);
      }
      add_term(mean, 0, seen.weights[j] * slopes.values[j], seen.weights[j] * slopes.magnitudes[j]);
    }
    for (int64_t j = 0; j < call.keys; ++j) {
      const double slope = seen.weights[j] * (slopes.values[j] - mean.values[0]);
      const double size =
          seen.weights[j] * (slopes.magnitudes[j] + mean.magnitudes[0]) * seen.doubt;
      if (mask_has_gradient) add_term(of[3], call.mask_offsets[query * call.keys + j], slope, size);
      for (int64_t d = 0; d < call.width; ++d) {
        const int64_t in_q = query * call.width + d;
        const int64_t in_k = (seen.first_key + j) * call.width + d;
        const double key = call.k.values[in_k] * call.scale;
        const double own = call.q.values[in_q] * call.scale;
        add_term(of[0], in_q, slope * key, size * key);
        add_term(of[1], in_k, slope * own, size * own);
      }
    }
  }
  return of;
}

}  // namespace tenon::test
