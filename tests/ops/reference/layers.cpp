#include "ops/reference/layers.h"

#include <cmath>

#include "ops/reference/philox.h"

namespace tenon::test {

double unit_draw(const Arguments& args, size_t position, int64_t element, int64_t skipped) {
  const Ints state = args.ints(position);
  return std::ldexp(random_bits(state.at(0), state.at(1) + skipped, element) >> 40, -24);
}

Outcome transposed_convolution(const Arguments& args) {
  const Tensor& x = args.tensor(0);
  const Tensor& weight = args.tensor(1);
  const int64_t channels = x.shape[1];
  const int64_t groups = args.integer(7, 1);
  const int64_t group_filters = weight.shape[1];
  Shape shape{x.shape[0], group_filters * groups};

  // Where in a plane of the result each tap of each element of a plane of x lands.
  struct Landing {
    int64_t input, tap, output;
  };
  std::vector<Landing> landings{{0, 0, 0}};
  Landing sizes{1, 1, 1};
  for (int64_t axis = 2; axis < x.rank(); ++axis) {
    const auto setting = [&](size_t position, int64_t fallback) {
      const Ints list = args.ints(position, {fallback});
      return list.at(list.size() == 1 ? 0 : axis - 2);
    };
    const auto place = [&](int64_t input, int64_t tap) {
      return input * setting(3, 1) + tap * setting(6, 1) - setting(4, 0);
    };
    const int64_t inputs = x.shape[axis];
    const int64_t taps = weight.shape[axis];
    const int64_t outputs = place(inputs - 1, taps - 1) + 1 - setting(4, 0) + setting(5, 0);
    std::vector<Landing> longer;
    for (int64_t pair = 0; pair < inputs * taps; ++pair) {
      const int64_t at = place(pair / taps, pair % taps);
      if (at < 0 || at >= outputs) continue;
      for (const Landing& outer : landings) {
        longer.push_back({outer.input * inputs + pair / taps, outer.tap * taps + pair % taps,
                          outer.output * outputs + at});
      }
    }
    landings.swap(longer);
    sizes = {sizes.input * inputs, sizes.tap * taps, sizes.output * outputs};
    shape.push_back(outputs);
  }

  Tensor result = filled(args.common_dtype({0, 1, 2}), shape);
  result.magnitudes = result.values;
  const auto add = [&](int64_t i, double term) {
    result.values[i] += term;
    result.magnitudes[i] += std::fabs(term);
  };
  for (int64_t plane = 0; plane < x.shape[0] * channels; ++plane) {
    const int64_t channel = plane % channels;
    const int64_t first =
        plane / channels * shape[1] + channel / (channels / groups) * group_filters;
    for (int64_t filter = 0; filter < group_filters; ++filter) {
      for (const Landing& each : landings) {
        add((first + filter) * sizes.output + each.output,
            x.values[plane * sizes.input + each.input] *
                weight.values[(channel * group_filters + filter) * sizes.tap + each.tap]);
      }
    }
  }
  for (int64_t i = 0; args.has(2) && i < result.size(); ++i) {
    add(i, args.tensor(2).values[i / sizes.output % shape[1]]);
  }
  return result;
}

Outcome layer_norm(const Arguments& args) {
  const Tensor& x = args.tensor(0);
  const int64_t width = size_of(args.ints(1));
  const auto count = static_cast<double>(width);
  Tensor result{args.common_dtype({0, 2, 3}), x.shape};
  for (int64_t start = 0; start < x.size(); start += width) {
    const double* line = &x.values[start];
    double mean = 0;
    double size = 0;
    double variance = 0;
    for (int64_t i = 0; i < width; ++i) mean += line[i] / count;
    for (int64_t i = 0; i < width; ++i) size += std::fabs(line[i]) / count;
    for (int64_t i = 0; i < width; ++i) variance += (line[i] - mean) * (line[i] - mean) / count;
    for (int64_t i = 0; i < width; ++i) {
      const double gamma = args.has(2) ? args.tensor(2).values[i] : 1;
      const double beta = args.has(3) ? args.tensor(3).values[i] : 0;
      const double scale = gamma / std::sqrt(variance + args.real(4, 1e-5));
      result.values.push_back((line[i] - mean) * scale + beta);
      result.magnitudes.push_back((std::fabs(line[i]) + size) * std::fabs(scale) + std::fabs(beta));
    }
  }
  return result;
}

namespace {

/// gamma, beta and epsilon are the arguments from `first` on.
Outcome normalize_groups(const Arguments& args, int64_t groups, int64_t first) {
  const Tensor& x = args.tensor(0);
  Tensor result{args.common_dtype({0, first, first + 1}), x.shape};
  if (x.size() == 0) return result;
  const Arguments plain{
      {args.items[0], x.size() / x.shape[0] / groups, none(), none(), args.real(first + 2, 1e-5)}};
  const Tensor standard = layer_norm(plain).results[0];
  const int64_t pixels = x.size() / x.shape[0] / x.shape[1];
  for (int64_t i = 0; i < x.size(); ++i) {
    const int64_t channel = i / pixels % x.shape[1];
    const double gamma = args.has(first) ? args.tensor(first).values[channel] : 1;
    const double beta = args.has(first + 1) ? args.tensor(first + 1).values[channel] : 0;
    result.values.push_back(standard.values[i] * gamma + beta);
    result.magnitudes.push_back(standard.magnitudes[i] * std::fabs(gamma) + std::fabs(beta));
  }
  return result;
}

}  // namespace

Outcome group_norm(const Arguments& args) { return normalize_groups(args, args.integer(1), 2); }

Outcome instance_norm(const Arguments& args) {
  return normalize_groups(args, args.tensor(0).shape[1], 1);
}

Outcome rotary_embedding(const Arguments& args) {
  const Tensor& x = args.tensor(0);
  const int64_t pairs = args.tensor(1).shape.back();
  Shape angles = x.shape;
  angles.back() = pairs;
  const Tensor cos = broadcast(args.tensor(1), angles);
  const Tensor sin = broadcast(args.tensor(2), angles);
  Tensor result{args.common_dtype({0, 1, 2}), x.shape, x.values, Values(x.size())};
  for (int64_t i = 0; i < cos.size(); ++i) {
    const int64_t first = i / pairs * x.shape.back() + i % pairs * (args.flag(3) ? 2 : 1);
    const int64_t second = first + (args.flag(3) ? 1 : pairs);
    const auto set = [&](int64_t place, double a, double b) {
      result.values[place] = a + b;
      result.magnitudes[place] = std::fabs(a) + std::fabs(b);
    };
    set(first, x.values[first] * cos.values[i], -x.values[second] * sin.values[i]);
    set(second, x.values[first] * sin.values[i], x.values[second] * cos.values[i]);
  }
  return result;
}

Outcome dropout(const Arguments& args) {
  Tensor result = args.tensor(0);
  const double rate = args.real(1, 0.5);
  for (int64_t i = 0; i < result.size(); ++i) {
    result.values[i] = unit_draw(args, 2, i) < rate ? 0 : result.values[i] / (1 - rate);
  }
  return result;
}

Outcome embedding(const Arguments& args) {
  const Tensor& weight = args.tensor(1);
  const int64_t width = weight.shape[1];
  Tensor result{weight.dtype, args.tensor(0).shape};
  result.shape.push_back(width);
  for (const double index : args.tensor(0).values) {
    const auto row = weight.values.begin() + static_cast<int64_t>(index) * width;
    result.values.insert(result.values.end(), row, row + width);
  }
  return result;
}

Outcome prelu(const Arguments& args) {
  Tensor result = args.tensor(0);
  const Tensor& alpha = args.tensor(1);
  result.dtype = promote(result.dtype, alpha.dtype);
  const int64_t stride = alpha.size() == 1 ? 1 : row_major_strides(result.shape)[1];
  for (int64_t i = 0; i < result.size(); ++i) {
    if (result.values[i] <= 0) result.values[i] *= alpha.values[i / stride % alpha.size()];
  }
  return result;
}

}  // namespace tenon::test
