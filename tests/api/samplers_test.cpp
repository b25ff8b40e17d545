// The samplers' distributions, against their formulas.
#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "support/checks.h"

namespace tenon::test {
namespace {

/// Each device, with a number of draws that it can afford even if it is simulated.
std::map<tn_device, int64_t> draws_by_device() {
  std::map<tn_device, int64_t> draws;
  for (const Target& target : all_targets()) {
    draws[target.device] = target.device == TN_CPU ? 100'000 : 2'000;
  }
  return draws;
}

Array parameters(const Values& values, tn_device device = TN_CPU) {
  return Array({TN_FLOAT64, {std::ssize(values)}, values}, device);
}

Values row_of(const Values& values, size_t row, int64_t length) {
  const auto start = values.begin() + static_cast<int64_t>(row) * length;
  return {start, start + length};
}

/// Kolmogorov and Smirnov's statistic, scaled so that chance exceeds 2.7 once in a million at most.
/// `step` is 1 for whole numbers, and otherwise 0.
double distance_from_law(const std::function<double(double)>& distribution, Values values,
                         int step) {
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  double distance = 0;
  for (auto first = values.begin(); first != values.end();) {
    const auto last = std::upper_bound(first, values.end(), *first);
    const double up_to = distribution(*first);
    const double below = step == 0 ? up_to : distribution(*first - step);
    distance =
        std::max({distance, std::fabs(below - static_cast<double>(first - values.begin()) / count),
                  std::fabs(up_to - static_cast<double>(last - values.begin()) / count)});
    first = last;
  }
  return distance * std::sqrt(count);
}

/// Within five standard errors. `kurtosis` is the excess over a normal distribution's.
void check_moments(const Values& values, double mean, double variance, double kurtosis) {
  const auto count = static_cast<double>(values.size());
  double offsets = 0;
  double squares = 0;
  for (const double value : values) {
    offsets += value - mean;
    squares += (value - mean) * (value - mean);
  }
  CHECK(std::fabs(offsets / count) <= 5 * std::sqrt(variance / count));
  CHECK(std::fabs(squares / count - variance) <= 5 * variance * std::sqrt((2 + kurtosis) / count));
}

/// The regularised incomplete gamma function. From 1e4 on, Wilson and Hilferty's approximation is
/// within 1e-6 of it.
double gamma_distribution(double alpha, double x) {
  if (alpha >= 1e4) {
    const double z =
        (std::expm1(std::log1p((x - alpha) / alpha) / 3) + 1 / (9 * alpha)) * 3 * std::sqrt(alpha);
    return std::erfc(-z / std::sqrt(2)) / 2;
  }
  double term = 1;
  double sum = 0;
  for (int k = 1; term > 1e-12 * sum; ++k) {
    sum += term;
    term *= x / (alpha + k);
  }
  return sum * std::exp(alpha * std::log(x) - x - std::lgamma(alpha + 1));
}

std::function<double(double)> binomial_distribution(int64_t trials, double chance) {
  const auto n = static_cast<double>(trials);
  if (trials > 1'000'000) {
    return [=](double k) {
      return std::erfc((n * chance - k - 0.5) / std::sqrt(2 * n * chance * (1 - chance))) / 2;
    };
  }
  Values sums{0};
  for (int64_t i = 0; i <= trials; ++i) {
    const auto k = static_cast<double>(i);
    sums.push_back(sums.back() +
                   std::exp(std::lgamma(n + 1) - std::lgamma(k + 1) - std::lgamma(n - k + 1) +
                            k * std::log(chance) + (n - k) * std::log1p(-chance)));
  }
  return [sums](double k) { return sums.at(static_cast<size_t>(k + 1)); };
}

ENGINE_TEST("gamma samples follow their distribution at any alpha", "[random][samplers]") {
  const Values alphas = {0.05, 0.5, 1, 2.5, 40, 1e6, 1e18};
  for (const auto& [device, draws] : draws_by_device()) {
    const Values all = call("sample_gamma", {parameters(alphas, device), parameters({0.25}, device),
                                             draws, tn_arg_none(), Generator(suite_seed())})
                           .values();
    for (size_t i = 0; i < alphas.size(); ++i) {
      const double alpha = alphas[i];
      INFO("alpha " << alpha << " on device " << device);
      const Values values = row_of(all, i, draws);
      check_moments(values, alpha / 4, alpha / 16, 6 / alpha);
      CHECK(distance_from_law([=](double x) { return gamma_distribution(alpha, 4 * x); }, values,
                              0) < 2.7);
    }
  }
}

ENGINE_TEST("Poisson samples follow their distribution at any rate", "[random][samplers]") {
  const Values rates = {0.05, 1, 9.99, 10, 37.5, 900, 1e4, 1e9, 1e15};
  for (const auto& [device, draws] : draws_by_device()) {
    const Values all = call("sample_poisson", {parameters(rates, device), draws,
                                               tn_arg_dtype(TN_INT64), Generator(suite_seed())})
                           .values();
    for (size_t i = 0; i < rates.size(); ++i) {
      const double rate = rates[i];
      INFO("rate " << rate << " on device " << device);
      const Values values = row_of(all, i, draws);
      check_moments(values, rate, rate, 1 / rate);
      const auto up_to = [=](double k) { return k < 0 ? 0 : 1 - gamma_distribution(k + 1, rate); };
      CHECK(distance_from_law(up_to, values, 1) < 2.7);
    }
  }
}

ENGINE_TEST("multinomial counts add up, and each is binomial", "[random][samplers]") {
  // The last outcome takes the remainder, 0.25, whatever it is given.
  const Values chances = {0.125, 0, 0.5625, 0.0625, 0};
  for (const auto& [device, most] : draws_by_device()) {
    const int64_t draws = most / 10;
    for (const int64_t trials : Ints{1, 20, 100, 5000, 1'000'000'000'000}) {
      INFO(trials << " trials on device " << device);
      const Array counts = call("random_multinomial", {trials, parameters(chances, device), draws,
                                                       Generator(suite_seed())});
      const auto n = static_cast<double>(trials);
      CHECK_MATCHES(call("sum", {counts, 1}), filled(TN_INT64, {draws}, n));
      const Values columns = call("transpose", {counts}).values();
      CHECK(std::ranges::max(row_of(columns, 1, draws)) == 0);
      for (const size_t outcome : {0, 2, 3, 4}) {
        const double p = outcome == 4 ? 0.25 : chances[outcome];
        const double variance = n * p * (1 - p);
        const Values values = row_of(columns, outcome, draws);
        check_moments(values, n * p, variance, (1 - 6 * p * (1 - p)) / variance);
        CHECK(distance_from_law(binomial_distribution(trials, p), values, 1) < 2.7);
      }
    }
  }
}

ENGINE_TEST("every permutation is as likely", "[random][samplers]") {
  constexpr int kEach = 200;
  const Generator generator(suite_seed());
  std::map<Values, int> counts;
  for (int i = 0; i < 24 * kEach; ++i) {
    ++counts[call("random_permutation", {4, tn_arg_none(), tn_arg_none(), generator}).values()];
  }
  CHECK(counts.size() == 24);
  double chi_squared = 0;
  for (const auto& [order, count] : counts) chi_squared += std::pow(count - kEach, 2) / kEach;
  CHECK(chi_squared < 71);  // chance exceeds this once in a million
}

ENGINE_TEST("a sampler replays from its seed, and takes one position", "[random][samplers]") {
  const Array rates = parameters({0.5, 30});
  const auto samples = [&](const Generator& generator) {
    const Arg none = tn_arg_none();
    return std::vector<Bytes>{
        call("sample_poisson", {rates, 50, none, generator}).bytes(),
        call("sample_gamma", {rates, rates, 50, none, generator}).bytes(),
        call("random_multinomial", {900, parameters({0.5, 0.5}), 50, generator}).bytes()};
  };
  const Generator generator(7);
  const std::vector<Bytes> first = samples(generator);
  CHECK(generator.position() == 3);
  CHECK(samples(Generator(7)) == first);
  const std::vector<Bytes> second = samples(generator);
  for (size_t i = 0; i < first.size(); ++i) CHECK(second[i] != first[i]);
}

ENGINE_TEST("a gamma sample has a gradient for scale, and says it has none for alpha",
            "[samplers]") {
  const Array scale = leaf({4});
  const Array sample = record("sample_gamma", {vector_of({2.5}), scale});
  sample.backward();
  CHECK_VALUES(scale.grad(), sample.values()[0] / 4);

  const Array from_alpha = record("sample_gamma", {scale, vector_of({1})});
  CHECK_FAILS(tn_backward(from_alpha.handle(), 0, TN_GRAD_REPLACE, 0), TN_ERROR_UNSUPPORTED,
              "sample_gamma", "alpha", "stop_gradient");
}

ENGINE_TEST("an extreme parameter shows in its own samples alone", "[random]") {
  for (const auto& [device, draws] : draws_by_device()) {
    const Array ones = parameters({1, 1, 1, 1}, device);
    const Array usual = parameters({7, 1, 1, 1}, device);
    const Array extreme = parameters({7, 1e30, kInfinity, kNaN}, device);
    const auto poisson = [](const Array& rate) {
      return call("sample_poisson", {rate, Ints{2}, tn_arg_none(), Generator(5)}).values();
    };
    const auto gamma = [&](const Array& alpha) {
      return call("sample_gamma", {alpha, ones, Ints{2}, tn_arg_none(), Generator(5)}).values();
    };
    for (const auto& [found, expected] :
         {std::pair(poisson(extreme), poisson(usual)), std::pair(gamma(extreme), gamma(usual))}) {
      CHECK(row_of(found, 0, 2) == row_of(expected, 0, 2));
      CHECK(std::fabs(found[2] / 1e30 - 1) < 1e-9);
      CHECK(found[4] == kInfinity);
      CHECK(std::isnan(found[6]));
    }
  }
}

}  // namespace
}  // namespace tenon::test
