// tn_custom_gradient(): what its function is given, how it fails, and when its context goes.
#include <cstdio>
#include <functional>

#include "support/checks.h"

namespace tenon::test {
namespace {

using Function = std::function<tn_status(tn_gradient_call&)>;

struct Context {
  Function function;
  int releases = 0;

  tn_gradient gradient() {
    return {"mine",
            [](tn_gradient_call* call) {
              return static_cast<Context*>(call->context)->function(*call);
            },
            [](void* context) { ++static_cast<Context*>(context)->releases; }, this};
  }

  std::vector<Array> attach(const Handles& inputs, const Handles& values) {
    const tn_gradient mine = gradient();
    Handles outs(values.size());
    ok(tn_custom_gradient(&mine, inputs.data(), std::ssize(inputs), values.data(),
                          std::ssize(values), outs.data()));
    return {outs.begin(), outs.end()};
  }

  Array attach(const Array& input, const Array& value) {
    return std::move(attach(Handles{input.handle()}, Handles{value.handle()})[0]);
  }
};

tn_array product(tn_array a, tn_array b, uint32_t flags) {
  return call("multiply", {tn_arg_array(a), tn_arg_array(b)}, flags).release();
}

tn_status backward_from(const Array& root) {
  return tn_backward(root.handle(), 0, TN_GRAD_REPLACE, 0);
}

ENGINE_TEST("a custom gradient replaces the values' own", "[autograd]") {
  Context straight_through{[](tn_gradient_call& given) {
    given.input_grads[0] = given.output_grads[0];
    return TN_OK;
  }};
  const Array x = leaf({0.25, 1.75});
  const Array rounded = straight_through.attach(x, record("round", {x}));
  CHECK_VALUES(rounded, 0, 2);
  const Array loss = record("multiply", {rounded, vector_of({3, 5})});
  CHECK(straight_through.releases == 0);
  loss.backward();
  CHECK_VALUES(x.grad(), 3, 5);
  CHECK(straight_through.releases == 1);
}

ENGINE_TEST("a custom gradient has several inputs and outputs", "[autograd]") {
  int calls = 0;
  Context context{[&](tn_gradient_call& given) {
    ++calls;
    CHECK((given.n_inputs == 3 && given.n_outputs == 3 && given.flags == 0));
    CHECK_VALUES(call("copy", {tn_arg_array(given.output_grads[2])}), 0);
    given.input_grads[0] = product(given.output_grads[0], given.inputs[1], 0);
    given.input_grads[1] = product(given.output_grads[1], given.outputs[2], 0);
    return TN_OK;
  }};
  const Array a = leaf({2});
  const Array b = leaf({3});
  const Array c = leaf({4});
  const std::vector<Array> outs =
      context.attach({a.handle(), b.handle(), c.handle()}, {a.handle(), b.handle(), c.handle()});
  // The function sees the inputs as they were.
  b.write({100});
  record("add", {outs[0], record("multiply", {outs[1], 10})}).backward();
  CHECK(calls == 1);
  CHECK_VALUES(a.grad(), 3);
  CHECK_VALUES(b.grad(), 40);
  CHECK_VALUES(c.grad(), 0);
}

ENGINE_TEST("a custom gradient that is made of ops has derivatives", "[autograd]") {
  bool passes_flags = true;
  Context exponential{[&](tn_gradient_call& given) {
    given.input_grads[0] =
        product(given.output_grads[0], given.outputs[0], passes_flags ? given.flags : 0);
    return TN_OK;
  }};
  const Array x = leaf({0});
  // Any function that is its own derivative will do, such as 7 exp(x).
  const Array y = exponential.attach(x, vector_of({7}));
  Array derivative = y.share();
  for (int order = 1; order <= 3; ++order) {
    derivative = std::move(gradients(derivative, {x.handle()}, TN_RECORD_GRAD)[0]);
    CHECK_VALUES(derivative, 7);
  }
  passes_flags = false;
  CHECK_FAILS(backward_from(gradients(y, {x.handle()}, TN_RECORD_GRAD)[0]), TN_ERROR_UNSUPPORTED,
              "mine", "without recording");
}

ENGINE_TEST("a custom gradient's failure comes out of the backward call", "[autograd]") {
  const Array x = leaf({1, 2});
  Context context;
  const auto outcome_of = [&](Function function) {
    context.function = std::move(function);
    return backward_from(context.attach(x, x));
  };
  const auto gives_up = [](tn_gradient_call& given) {
    given.input_grads[0] = vector_of({1, 2}).release();
    std::snprintf(given.error, sizeof given.error, "no luck");
    return TN_ERROR_IO;
  };
  CHECK_FAILS(outcome_of(gives_up), TN_ERROR_IO, "mine", "no luck");
  const auto miscalls = [](tn_gradient_call& /*given*/) { return attempt("exp", {}); };
  CHECK_FAILS(outcome_of(miscalls), TN_ERROR_ARGUMENT, "mine", "exp: argument x is missing");
  const auto answers_with = [](tn_array handle) {
    return [handle](tn_gradient_call& given) {
      given.input_grads[0] = handle;
      return TN_OK;
    };
  };
  CHECK_FAILS(outcome_of(answers_with(vector_of({1}).release())), TN_ERROR_ARGUMENT, "(1", "(2");
  CHECK_FAILS(outcome_of(answers_with(zeros({2}, TN_INT32).release())), TN_ERROR_ARGUMENT, "int32");
  CHECK_FAILS(outcome_of(answers_with(12345)), TN_ERROR_HANDLE, "mine");
  CHECK(context.releases == 5);
  CHECK_VALUES(x.grad(), 0, 0);
}

ENGINE_TEST("a custom gradient's context is released once, whatever happens", "[autograd]") {
  Context context;
  const Array x = leaf({1});
  const Array plain = vector_of({1});
  CHECK_FALSE(context.attach(plain, x).recorded());
  CHECK(context.releases == 1);
  CHECK(context.attach(x, plain).recorded());
  CHECK(context.releases == 2);

  tn_gradient gradient = context.gradient();
  const tn_array handle = x.handle();
  const tn_array stale = 0;
  tn_array out = 1;
  CHECK_FAILS(tn_custom_gradient(&gradient, &stale, 1, &handle, 1, &out), TN_ERROR_HANDLE, "null");
  CHECK(out == 0);
  CHECK_FAILS(tn_custom_gradient(&gradient, &handle, 1, &handle, 1, nullptr), TN_ERROR_ARGUMENT,
              "outs");
  gradient.backward = nullptr;
  CHECK_FAILS(tn_custom_gradient(&gradient, &handle, 1, &handle, 1, &out), TN_ERROR_ARGUMENT,
              "backward");
  CHECK(context.releases == 5);
  CHECK_FAILS(tn_custom_gradient(nullptr, &handle, 1, &handle, 1, &out), TN_ERROR_ARGUMENT, "NULL");
}

}  // namespace
}  // namespace tenon::test
