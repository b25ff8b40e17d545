// Graphs that outlive their backward pass for a while, and results that keep their gradient.
#include "support/checks.h"

namespace tenon::test {
namespace {

Array branch_of(const Array& x, int factor) { return record("multiply", {x, factor}); }

ENGINE_TEST("two losses share a held trunk until it is released", "[autograd]") {
  const Array x = leaf({1, 2});
  const Array trunk = record("square", {x});
  branch_of(trunk, 1).backward(TN_GRAD_ADD, TN_HOLD_GRAPH);
  branch_of(trunk, 10).backward(TN_GRAD_ADD, TN_HOLD_GRAPH);
  CHECK_VALUES(x.grad(), 22, 44);
  ok(tn_release_held_graphs(0));
  CHECK_FAILS(tn_backward(branch_of(trunk, 1).handle(), 0, TN_GRAD_ADD, 0), TN_ERROR_STATE,
              "released");
  ok(tn_release_held_graphs(1));
  CHECK(!trunk.recorded());
  CHECK_FAILS(tn_backward(x.handle(), 0, TN_GRAD_ADD, TN_KEEP_GRAPH | TN_HOLD_GRAPH),
              TN_ERROR_ARGUMENT, "TN_HOLD_GRAPH");
}

ENGINE_TEST("a state that is carried past a release counts as a constant", "[autograd]") {
  const Array w = leaf({3});
  Array state = vector_of({1});
  for (const double expected : {2, 6, 18}) {
    state = record("multiply", {state, w});
    branch_of(state, 2).backward(TN_GRAD_REPLACE, TN_HOLD_GRAPH);
    ok(tn_release_held_graphs(1));
    CHECK_VALUES(w.grad(), expected);
  }
}

ENGINE_TEST("a pass stops at the constants behind ops that no pass has used", "[autograd]") {
  const Array x = leaf({1, 2});
  const Array w = leaf({5});
  const Array trunk = record("square", {x});
  const Array unused = record("multiply", {trunk, w});
  trunk.backward(TN_GRAD_REPLACE, TN_HOLD_GRAPH);
  ok(tn_release_held_graphs(1));
  unused.backward();
  CHECK_VALUES(w.grad(), 5);
  CHECK_VALUES(x.grad(), 2, 4);
}

ENGINE_TEST("a held graph keeps no memory that its arrays do not", "[autograd]") {
  const Array x = leaf(Values(1000, 1));
  record("exp", {x}).backward();
  const int64_t before = memory_stat(TN_STAT_BYTES_IN_USE);
  for (int i = 0; i < 3000; ++i) record("exp", {x}).backward(TN_GRAD_REPLACE, TN_HOLD_GRAPH);
  CHECK(memory_stat(TN_STAT_BYTES_IN_USE) == before);

  const Array loss = record("sum", {record("exp", {x})});
  loss.backward(TN_GRAD_REPLACE, TN_HOLD_GRAPH);
  const int64_t while_held = memory_stat(TN_STAT_BYTES_IN_USE);
  ok(tn_release_held_graphs(1));
  CHECK(while_held - memory_stat(TN_STAT_BYTES_IN_USE) >= 4000);
}

ENGINE_TEST("a result that retains its gradient passes it on", "[autograd]") {
  const Array x = leaf({1, 2});
  const Array hidden = record("square", {x});
  ok(tn_array_retain_grad(hidden.handle()));
  ok(tn_array_retain_grad(hidden.handle()));
  branch_of(hidden, 2).backward(TN_GRAD_ADD, TN_HOLD_GRAPH);
  branch_of(hidden, 1).backward(TN_GRAD_ADD);
  CHECK_VALUES(hidden.grad(), 3, 3);
  CHECK_VALUES(x.grad(), 6, 12);

  // With its history released, it is a plain leaf.
  branch_of(hidden, 5).backward();
  CHECK_VALUES(hidden.grad(), 5, 5);
  CHECK_VALUES(x.grad(), 6, 12);
  CHECK_FAILS(tn_array_retain_grad(vector_of({1}, TN_INT32).handle()), TN_ERROR_ARGUMENT, "int32");
}

}  // namespace
}  // namespace tenon::test
