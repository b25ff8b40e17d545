// Ops whose work must stay in proportion to what they give. Memory is counted, and nothing is
// timed.
#include "support/checks.h"

namespace tenon::test {
namespace {

/// The most bytes that `work` holds at once.
template <class Work>
int64_t bytes_needed_by(const Work& work) {
  const int64_t before = memory_stat(TN_STAT_BYTES_IN_USE);
  ok(tn_memory_reset_peak(TN_CPU));
  work();
  return memory_stat(TN_STAT_PEAK_BYTES) - before;
}

constexpr int64_t kSide = 512;
constexpr int64_t kMatrixBytes = kSide * kSide * 4;

Array counting_matrix() {
  return call("reshape", {call("arange", {0, kSide * kSide, 1, tn_arg_dtype(TN_FLOAT32)}),
                          Ints{kSide, kSide}});
}

ENGINE_TEST("picking from a transposed array does not copy it", "[growth]") {
  const Array turned = call("transpose", {counting_matrix()});
  const Array rows = vector_of({2, -1}, TN_INT64);
  const Array columns = vector_of({3, 0}, TN_INT64);
  CHECK(bytes_needed_by([&] {
          CHECK_VALUES(call("index", {turned, Handles{rows.handle(), columns.handle()}}),
                       3 * kSide + 2, kSide - 1);
          CHECK_VALUES(call("take", {turned, columns}), 3 * kSide, 0);
        }) < kMatrixBytes / 100);
}

ENGINE_TEST("top_k, nonzero and norms need less memory than their input", "[growth]") {
  const Array x = call("reshape", {counting_matrix(), -1});
  const Array mask = call("equal", {x, 70001});
  CHECK(bytes_needed_by([&] {
          CHECK_VALUES(call_many("top_k", {x, 2}, 2)[1], kSide * kSide - 1, kSide * kSide - 2);
          CHECK_VALUES(call("nonzero", {mask}), 70001);
          CHECK_VALUES(call("index", {x, Handles{mask.handle()}}), 70001);
          call("vector_norm", {x});
        }) < kMatrixBytes / 100);
}

ENGINE_TEST("the gradient of a split is put together once", "[growth]") {
  const Array x = counting_matrix();
  x.require_grad();
  Ints cuts = count_to(kSide);
  cuts.erase(cuts.begin());
  const std::vector<Array> pieces = call_many("split", {x, cuts}, kSide, TN_RECORD);
  Handles handles;
  for (const Array& piece : pieces) handles.push_back(piece.handle());
  const Array total = record("sum", {record("concatenate", {handles})});
  const int64_t before = memory_stat(TN_STAT_ALLOCATIONS);
  total.backward();
  CHECK(memory_stat(TN_STAT_ALLOCATIONS) - before < 10);
  CHECK_MATCHES(x.grad(), filled(TN_FLOAT32, {kSide, kSide}, 1));
}

ENGINE_TEST("each piece of a split can have a backward pass of its own", "[growth][autograd]") {
  for (const uint32_t flags : {0U, uint32_t{TN_HOLD_GRAPH}}) {
    const Array x = leaf({1, 2, 3});
    const std::vector<Array> pieces = call_many("split", {x, 1}, 2, TN_RECORD);
    record("square", {pieces[0]}).backward(TN_GRAD_ADD, flags);
    ok(tn_release_held_graphs(1));
    record("sum", {record("square", {pieces[1]})}).backward(TN_GRAD_ADD, flags);
    ok(tn_release_held_graphs(1));
    CHECK_VALUES(x.grad(), 2, 4, 6);
  }
}

}  // namespace
}  // namespace tenon::test
