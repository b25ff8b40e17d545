// Generators and distributions. The op table compares each drawn value with the tests' own Philox.
#include <algorithm>
#include <cmath>

#include "ops/reference/philox.h"
#include "support/checks.h"

namespace tenon::test {
namespace {

constexpr int64_t kDraws = 200'000;

Array draw(const char* op, int64_t count, const Arg& first, const Arg& second, tn_dtype dtype,
           const Arg& generator) {
  return call(op, {Ints{count}, first, second, tn_arg_dtype(dtype), tn_arg_none(), generator});
}

Values uniforms(int64_t count, const Arg& generator) {
  return draw("random_uniform", count, 0, 1, TN_FLOAT64, generator).values();
}

/// Kolmogorov and Smirnov's statistic, scaled so that chance exceeds 2.7 once in a million.
double distance_from(double (*distribution)(double), Values values) {
  std::sort(values.begin(), values.end());
  const auto count = static_cast<double>(values.size());
  double distance = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    distance = std::fmax(distance, std::fabs(distribution(values[i]) - (i + 0.5) / count));
  }
  return distance * std::sqrt(count);
}

ENGINE_TEST("Philox gives the known answers of Random123", "[random]") {
  constexpr uint32_t kOnes = 0xffffffff;
  CHECK(philox({0, 0, 0, 0}, 0, 0) == PhiloxWords{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
  CHECK(philox({kOnes, kOnes, kOnes, kOnes}, kOnes, kOnes) ==
        PhiloxWords{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd});
  CHECK(philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, 0xa4093822, 0x299f31d0) ==
        PhiloxWords{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1});

  CHECK_VALUES(draw("random_uniform", 2, 0, 1, TN_FLOAT64, Generator(0)),
               (0xe169c58d6627e8d5 >> 11) * 0x1p-53, (0x9b00dbd8bc57ac4c >> 11) * 0x1p-53);
  CHECK_VALUES(draw("random_uniform", 2, 0, 1, TN_FLOAT32, Generator(0)), 0xe169c5 * 0x1p-24,
               0x9b00db * 0x1p-24);
}

ENGINE_TEST("uniform and normal draws follow their distributions", "[random]") {
  const Generator generator(suite_seed());
  for (const tn_dtype dtype : {TN_FLOAT32, TN_FLOAT64}) {
    const Values flat = draw("random_uniform", kDraws, -1, 3, dtype, generator).values();
    CHECK(distance_from([](double x) { return (x + 1) / 4; }, flat) < 2.7);
    const Values bell = draw("random_normal", kDraws, 0, 1, dtype, generator).values();
    CHECK(distance_from([](double x) { return std::erfc(-x / std::sqrt(2)) / 2; }, bell) < 2.7);

    // That statistic is blind to the tails, and to neighbours that depend on each other.
    double past_three = 0;
    double neighbours = 0;
    double neighbouring_sizes = 0;
    for (int64_t i = 1; i < kDraws; ++i) {
      past_three += std::fabs(bell[i]) > 3 ? 1 : 0;
      neighbours += bell[i - 1] * bell[i];
      neighbouring_sizes += (bell[i - 1] * bell[i - 1] - 1) * (bell[i] * bell[i] - 1) / 2;
    }
    const double expected = kDraws * std::erfc(3 / std::sqrt(2));
    CHECK(std::fabs(past_three - expected) < 5 * std::sqrt(expected));
    CHECK(std::fabs(neighbours) < 5 * std::sqrt(kDraws));
    CHECK(std::fabs(neighbouring_sizes) < 5 * std::sqrt(kDraws));
  }
}

ENGINE_TEST("random integers are even over their range", "[random]") {
  Values counts(7);
  for (const double value :
       draw("random_integers", kDraws, -3, 4, TN_INT8, Generator(suite_seed())).values()) {
    ++counts.at(static_cast<size_t>(value + 3));
  }
  for (const double count : counts)
    CHECK(std::fabs(count - kDraws / 7.0) < 5 * std::sqrt(kDraws / 7.0));
}

ENGINE_TEST("rounding never takes a uniform draw to its upper bound", "[random]") {
  const Generator generator(suite_seed());
  for (const tn_dtype dtype : kFloatingDtypes) {
    for (const double low : {0.0, 1 - 4 * format_of(dtype).epsilon()}) {
      INFO(tn_dtype_name(dtype) << " from " << low);
      const Values values = draw("random_uniform", 20'000, low, 1, dtype, generator).values();
      CHECK(*std::min_element(values.begin(), values.end()) >= low);
      CHECK(*std::max_element(values.begin(), values.end()) < 1);
    }
  }
}

ENGINE_TEST("a draw advances its generator by half its size, rounded up", "[random]") {
  const Generator generator(5);
  const Generator bystander(5);
  CHECK(generator.position() == 0);
  Values joined = uniforms(4, generator);
  for (const double value : uniforms(3, generator)) joined.push_back(value);
  CHECK(generator.position() == 4);
  CHECK(bystander.position() == 0);
  CHECK(uniforms(7, bystander) == joined);

  uniforms(0, generator);
  const Arg none = tn_arg_none();
  CHECK_FAILS(attempt("random_normal", {Ints{4}, 0, -1, none, none, generator}), TN_ERROR_ARGUMENT);
  CHECK(generator.position() == 4);
}

ENGINE_TEST("a generator's state replays its draws", "[random]") {
  const Generator own(UINT64_MAX);
  for (const tn_generator handle : {own.handle(), tn_generator{TN_DEFAULT_GENERATOR}}) {
    // Leaving the generator out means the default one.
    const Arg generator = handle == TN_DEFAULT_GENERATOR ? tn_arg_none() : tn_arg_generator(handle);
    ok(tn_generator_seed(handle, 42));
    CHECK(uniforms(6, generator) == uniforms(6, Generator(42)));
    uint64_t seed = 0;
    uint64_t position = 0;
    ok(tn_generator_state(handle, &seed, &position));
    CHECK(seed == 42);
    CHECK(position == 3);
    const Values first = uniforms(5, generator);
    CHECK(uniforms(5, generator) != first);
    ok(tn_generator_set_state(handle, seed, position));
    CHECK(uniforms(5, tn_arg_generator(handle)) == first);
  }
}

}  // namespace
}  // namespace tenon::test
