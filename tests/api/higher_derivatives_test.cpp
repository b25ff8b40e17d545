// tn_grad(), and the gradients of gradients. The op table checks each op's second derivative.
#include <cmath>

#include "support/checks.h"

namespace tenon::test {
namespace {

Array leaf64(const Values& values) {
  Array x = vector_of(values, TN_FLOAT64);
  x.require_grad();
  return x;
}

Array derivative(const Array& y, const Array& x) {
  return std::move(gradients(y, {x.handle()}, TN_RECORD_GRAD)[0]);
}

/// Each element of y depends on one of x, so these are the elements' own derivatives.
Array derivative(const Array& y, const Array& x, int order) {
  return order == 1 ? derivative(y, x) : derivative(derivative(y, x), x, order - 1);
}

Tensor exactly(const Values& values) {
  return {TN_FLOAT64, {std::ssize(values)}, values, Values(values.size(), 1)};
}

ENGINE_TEST("a gradient penalty reaches the weights", "[autograd]") {
  const Array x = leaf({1, 1});
  const Array w = leaf({3, 4});
  const Array y = record("sum", {record("multiply", {x, w})});
  const Array excess = record("subtract", {record("vector_norm", {derivative(y, x)}), 1});
  record("add", {y, record("multiply", {record("square", {excess}), 10})}).backward();
  CHECK_MATCHES(w.grad(), Tensor{TN_FLOAT32, {2}, {49, 65}}, 2);
  CHECK_VALUES(x.grad(), 3, 4);
}

ENGINE_TEST("derivatives go on to any order", "[autograd]") {
  const Array x = leaf64({0, 2, -3});
  const Array fourth_power = record("power", {x, 4});
  CHECK_VALUES(derivative(fourth_power, x, 2), 0, 48, 108);
  CHECK_VALUES(derivative(fourth_power, x, 3), 0, 48, -72);
  CHECK_VALUES(derivative(fourth_power, x, 4), 24, 24, 24);
  CHECK_VALUES(derivative(fourth_power, x, 6), 0, 0, 0);
  CHECK_MATCHES(derivative(record("sin", {x}), x, 5), exactly({1, std::cos(2), std::cos(3)}), 8);
  CHECK_VALUES(derivative(record("add", {x, 1}), x, 3), 0, 0, 0);
}

ENGINE_TEST("second derivatives are right where a formula changes branch", "[autograd]") {
  const Array x = leaf64({0, 1000, -1000});
  CHECK_VALUES(derivative(record("softplus", {x}), x, 2), 0.25, 0, 0);
  CHECK_VALUES(derivative(record("softplus", {x}), x, 4), -0.125, 0, 0);
  CHECK_VALUES(derivative(record("abs", {x}), x, 2), 0, 0, 0);
  // The branch for negative x would overflow at 1000.
  CHECK_VALUES(derivative(record("elu", {x, 2}), x, 2), 2, 0, 0);
  CHECK_VALUES(derivative(record("elu", {x, 2}), x, 3), 2, 0, 0);
}

ENGINE_TEST("the Hessian of a product is right at zeros", "[autograd]") {
  const Array x = leaf64({0, 0, 3, 5});
  // Summed over its rows: the products of the elements left over by each pair.
  CHECK_VALUES(derivative(record("prod", {x}), x, 2), 15, 15, 0, 0);
  // a + ab + abc + abcd
  CHECK_VALUES(derivative(record("cumprod", {x}), x, 2), 19, 19, 0, 0);
}

ENGINE_TEST("tn_grad takes any recorded array, and deposits nothing", "[autograd]") {
  const Array x = leaf({1, 2});
  const Array unused = leaf({7});
  const Array h = record("square", {x});
  const Array y = record("multiply", {h, x});
  const std::vector<Array> found =
      gradients(y, {h.handle(), x.handle(), unused.handle(), y.handle(), x.handle()}, 0);
  CHECK_VALUES(found[0], 1, 2);
  CHECK_VALUES(found[1], 3, 12);
  CHECK_VALUES(found[2], 0);
  CHECK_VALUES(found[3], 1, 1);
  CHECK_VALUES(found[4], 3, 12);
  CHECK_FALSE(found[1].recorded());
  CHECK_VALUES(x.grad(), 0, 0);
  CHECK_FAILS(tn_backward(y.handle(), 0, TN_GRAD_REPLACE, 0), TN_ERROR_STATE, "released");
}

ENGINE_TEST("tn_grad walks only the ops between the root and its inputs", "[autograd]") {
  const Array w = leaf({2});
  const Array released = record("exp", {w});
  released.backward();
  const Array no_gradient = record("sample_gamma", {w, vector_of({1})});
  const Array x = leaf({5});
  const Array y = record("add", {record("square", {x}), record("add", {released, no_gradient})});
  CHECK_VALUES(gradients(y, {x.handle()}, TN_KEEP_GRAPH)[0], 10);
  CHECK_VALUES(gradients(y, {x.handle()}, 0)[0], 10);
}

ENGINE_TEST("a recorded seed has a gradient", "[autograd]") {
  const Array x = leaf({3, 4});
  const Array seed = leaf({1, 10});
  const tn_array input = x.handle();
  tn_array found = 0;
  ok(tn_grad(record("square", {x}).handle(), seed.handle(), &input, 1, TN_RECORD_GRAD, &found));
  const Array gradient(found);
  CHECK_VALUES(gradient, 6, 80);
  gradient.backward();
  CHECK_VALUES(seed.grad(), 6, 8);
  CHECK_VALUES(x.grad(), 2, 20);
}

ENGINE_TEST("an input that the root does not depend on can be told from a zero", "[autograd]") {
  const Array x = leaf({-1, -2});
  const Array unused = leaf({1});
  const Array y = record("relu", {x});
  const Handles inputs{x.handle(), unused.handle()};
  CHECK_VALUES(gradients(y, inputs, TN_KEEP_GRAPH)[1], 0);
  Handles out{1, 1};
  ok(tn_grad(y.handle(), 0, inputs.data(), 2, TN_OMIT_UNREACHED, out.data()));
  CHECK_VALUES(Array(out[0]), 0, 0);
  CHECK(out[1] == 0);
}

ENGINE_TEST("tn_grad refuses what it cannot answer", "[autograd]") {
  const Array x = leaf({1, 2});
  const Array plain = vector_of({1, 2});
  const Array y = record("multiply", {x, plain});
  const Handles inputs{x.handle(), plain.handle()};
  Handles out{1, 1};
  CHECK_FAILS(tn_grad(y.handle(), 0, inputs.data(), 2, 0, out.data()), TN_ERROR_STATE, "input 1");
  CHECK(out == Handles{0, 0});
  CHECK_FAILS(tn_grad(plain.handle(), 0, inputs.data(), 1, 0, out.data()), TN_ERROR_STATE,
              "recorded");
  CHECK_FAILS(tn_grad(y.handle(), 0, inputs.data(), 1, 8, out.data()), TN_ERROR_ARGUMENT, "flags");
  CHECK_FAILS(tn_grad(y.handle(), 0, inputs.data(), 1, 0, nullptr), TN_ERROR_ARGUMENT, "grads");
  CHECK_FAILS(tn_grad(y.handle(), 0, inputs.data(), -1, 0, out.data()), TN_ERROR_ARGUMENT, "-1");
  CHECK_FAILS(tn_grad(y.handle(), vector_of({1}).handle(), inputs.data(), 1, 0, out.data()),
              TN_ERROR_ARGUMENT, "seed");
  CHECK_FAILS(tn_backward(y.handle(), 0, TN_GRAD_REPLACE, TN_RECORD_GRAD), TN_ERROR_ARGUMENT,
              "flags");
  CHECK_VALUES(gradients(y, {x.handle()}, 0)[0], 1, 2);
}

ENGINE_TEST("a long chain has second derivatives without recursion", "[autograd]") {
  const Array x = leaf64({3});
  Array y = record("square", {x});
  for (int i = 0; i < 10'000; ++i) y = record("negative", {y});
  CHECK_VALUES(derivative(y, x, 2), 2);
}

}  // namespace
}  // namespace tenon::test
