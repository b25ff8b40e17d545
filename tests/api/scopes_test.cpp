// Scopes, arguments by name and checked reads, through the macros of call.h.
#include <tenon/call.h>

#include <thread>

#include "support/checks.h"

namespace tenon::test {
namespace {

constexpr float kTable[] = {1, 2, 3, 4, 5, 6};

Array kept(tn_array array) {
  tn_array second = 0;
  ok(tn_array_share(array, &second));
  return Array(second);
}

ENGINE_TEST("a scope frees what it made, but not a second handle", "[scopes]") {
  const int64_t before = live_handles();
  const tn_scope s = tn_scope_open(0);
  const tn_array x = TN_ARRAY(s, kTable, 2, 3);
  const Array rows = kept(TN_OP(s, "sum", TN_OP(s, "multiply", x, 0.5), 1));
  tn_array halves[2];
  ok(tn_scope_call(s, "split", 0, TN_VALUES(x, 1), halves, 2));
  CHECK(tn_scope_item(s, TN_OP(s, "sum", halves[1])) == 15);
  ok(tn_array_free(halves[0]));
  const Array in_the_freed_slot = vector_of({7});
  ok(tn_scope_close(s));

  CHECK(live_handles() == before + 2);
  CHECK_VALUES(rows, 3, 7.5);
  CHECK_VALUES(in_the_freed_slot, 7);
  CHECK_FAILS(tn_scope_close(s), TN_ERROR_HANDLE, "scope", "already freed");
}

ENGINE_TEST("a scope records every branch, unless it is told not to", "[scopes]") {
  const Array w = leaf({3});
  const tn_scope s = tn_scope_open(0);
  const tn_scope frozen = tn_scope_open(TN_NO_GRAD);
  const tn_array constant = TN_OP(frozen, "multiply", w.handle(), 100);
  const tn_array sum = TN_OP(s, "add", TN_OP(s, "square", w.handle()), constant);
  ok(tn_scope_call(s, "add", TN_IN_PLACE, TN_VALUES(sum, w.handle()), nullptr, 0));
  ok(tn_backward(sum, 0, TN_GRAD_REPLACE, 0));
  CHECK_VALUES(w.grad(), 7);
  CHECK_FAILS(tn_scope_call(frozen, "exp", TN_RECORD, TN_VALUES(sum), nullptr, 0),
              TN_ERROR_ARGUMENT, "TN_RECORD", "TN_NO_GRAD");
  ok(tn_scope_close(s));
  CHECK(tn_scope_close(frozen) == TN_ERROR_ARGUMENT);
}

ENGINE_TEST("a custom gradient that is written in a scope has a derivative", "[scopes]") {
  const auto of_square = [](tn_gradient_call* call) {
    const tn_scope s = tn_scope_open(0);
    const tn_array twice = TN_OP(s, "multiply", call->inputs[0], 2);
    const tn_array gradient = TN_OP(s, "multiply", twice, call->output_grads[0]);
    tn_scope_check(s, tn_array_share(gradient, &call->input_grads[0]));
    return tn_scope_close(s);
  };
  const tn_gradient gradient{"square", of_square};
  const Array x = leaf({3}), square = call("square", {x});
  const tn_array input = x.handle(), value = square.handle();
  tn_array y = 0;
  ok(tn_custom_gradient(&gradient, &input, 1, &value, 1, &y));
  const std::vector<Array> slope = gradients(Array(y), {input}, TN_RECORD_GRAD);
  CHECK_VALUES(slope[0], 6);
  CHECK_VALUES(gradients(slope[0], {input}, 0)[0], 2);
}

ENGINE_TEST("a scope keeps its first failure, and does nothing after it", "[scopes]") {
  const Array x = vector_of({1, 2});
  const tn_scope s = tn_scope_open(0);
  CHECK(TN_OP(s, "exp", TN_OP(s, "reshape", x.handle(), 5)) == 0);
  CHECK_FAILS(tn_scope_call(s, "add", TN_IN_PLACE, TN_VALUES(x.handle(), 1), nullptr, 0),
              TN_ERROR_ARGUMENT, "reshape");
  CHECK_VALUES(x, 1, 2);
  CHECK(TN_ARRAY(s, kTable, 6) == 0);
  CHECK(std::isnan(tn_scope_item(s, x.handle())));
  CHECK_FAILS(tn_scope_check(s, tn_array_free(0)), TN_ERROR_ARGUMENT, "reshape");
  tn_array_free(0);
  CHECK_FAILS(tn_scope_close(s), TN_ERROR_ARGUMENT, "reshape", "5");
}

ENGINE_TEST("a scope takes other functions' failures, from any thread", "[scopes]") {
  const Array x = vector_of({1});
  const tn_scope s = tn_scope_open(0);
  ok(tn_scope_check(s, TN_OK));
  std::thread([&] { tn_scope_check(s, tn_array_zero_grad(x.handle())); }).join();
  CHECK_FAILS(tn_scope_close(s), TN_ERROR_STATE, "tn_array_zero_grad");

  const tn_scope other = tn_scope_open(0);
  tn_scope_check(other, -7);
  CHECK_FAILS(tn_scope_close(other), TN_ERROR_STATE, "-7");
}

ENGINE_TEST("a scope that is not there refuses every call", "[scopes]") {
  CHECK(tn_scope_open(TN_RECORD) == 0);
  CHECK_FAILS(TN_ERROR_ARGUMENT, TN_ERROR_ARGUMENT, "tn_scope_open", "flags");
  const Array x = vector_of({1});
  for (const tn_scope bad : {tn_scope{0}, x.handle()}) {
    tn_array out = 1;
    CHECK_FAILS(tn_scope_call(bad, "exp", 0, TN_VALUES(x.handle()), &out, 1), TN_ERROR_HANDLE);
    CHECK(out == 0);
    CHECK_FAILS(tn_scope_run_model(bad, 0, 0, nullptr, 0, &out, 1), TN_ERROR_HANDLE, "scope");
    CHECK(tn_scope_adopt(bad, x.share().release()) == 0);
    CHECK_FAILS(tn_scope_check(bad, TN_OK), TN_ERROR_HANDLE, "scope");
    CHECK_FAILS(tn_scope_close(bad), TN_ERROR_HANDLE, "scope");
  }
}

ENGINE_TEST("arguments go by name, in any order", "[scopes]") {
  const tn_scope s = tn_scope_open(0);
  const tn_array x = TN_ARRAY(s, kTable, 2, 3);
  const Array total = kept(TN_OP(s, "sum", x, TN_NAMED("keepdims", 1)));
  CHECK(total.shape() == Shape{1, 1});
  CHECK_VALUES(total, 21);
  CHECK_VALUES(kept(TN_OP(s, "subtract", TN_NAMED("b", 1), TN_NAMED("a", x))), 0, 1, 2, 3, 4, 5);
  const Array sevens = kept(TN_OP(s, "full", TN_INTS(1, 2), TN_NAMED("device", TN_CPU),
                                  TN_NAMED("dtype", TN_INT8), TN_NAMED("value", 7)));
  CHECK(sevens.info().dtype == TN_INT8);
  CHECK_VALUES(sevens, 7, 7);
  ok(tn_scope_close(s));
}

ENGINE_TEST("a faulty name is explained", "[scopes]") {
  const Array x = zeros({2, 3});
  const tn_arg axes = tn_arg_name("axes");
  CHECK_FAILS(attempt("sum", {x, tn_arg_name("axis"), 1}), TN_ERROR_ARGUMENT, "sum", "axis",
              "axes: ints");
  CHECK_FAILS(attempt("sum", {x, 0, axes, 1}), TN_ERROR_ARGUMENT, "axes is given twice");
  CHECK_FAILS(attempt("sum", {x, axes, 0, axes, 1}), TN_ERROR_ARGUMENT, "axes is given twice");
  CHECK_FAILS(attempt("sum", {x, axes, 0, true}), TN_ERROR_ARGUMENT, "positional");
  CHECK_FAILS(attempt("sum", {x, axes}), TN_ERROR_ARGUMENT, "axes has no argument");
  CHECK_FAILS(attempt("sum", {x, axes, axes, 1}), TN_ERROR_ARGUMENT, "axes has no argument");
  CHECK_FAILS(attempt("sum", {axes, 0}), TN_ERROR_ARGUMENT, "x is missing");
  CHECK_FAILS(attempt("sum", {x, tn_arg_name(nullptr), 0}), TN_ERROR_ARGUMENT, "NULL");
  CHECK_FAILS(attempt("sum", {x, 0, 1}), TN_ERROR_ARGUMENT, "keepdims", "bool");
  CHECK_FAILS(attempt("sum", {x, 0, true, 1}), TN_ERROR_ARGUMENT, "at most 3");
}

ENGINE_TEST("a checked read refuses another dtype of the same size", "[scopes]") {
  const Array x = vector_of({1, 2}, TN_INT32);
  float reals[] = {9, 9};
  int32_t integers[2];
  CHECK_FAILS(TN_READ(x.handle(), reals, 2), TN_ERROR_ARGUMENT, "holds int32", "for float32");
  CHECK(reals[0] == 9);
  CHECK_FAILS(TN_READ(x.handle(), integers, 1), TN_ERROR_ARGUMENT, "4 bytes");
  CHECK_FAILS(tn_array_read_checked(x.handle(), 99, integers, 8), TN_ERROR_ARGUMENT, "99");
  ok(TN_READ(x.handle(), integers, 2));
  CHECK(integers[1] == 2);
}

}  // namespace
}  // namespace tenon::test
