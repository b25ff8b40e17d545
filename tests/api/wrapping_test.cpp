// Arrays on a caller's memory. tests/models/test_dlpack.py has the exchanges with NumPy.
#include <algorithm>
#include <functional>

#include "support/checks.h"

namespace tenon::test {
namespace {

struct Memory {
  float values[6] = {1, 2, 3, 4, 5, 6};
  Shape shape{2, 3};
  int releases = 0;

  tn_buffer buffer() {
    const auto release = [](void* memory) { ++static_cast<Memory*>(memory)->releases; };
    return {values, shape.data(), nullptr, TN_FLOAT32, 2, release, this};
  }
};

Array wrap(const tn_buffer& buffer) {
  tn_array handle = 0;
  ok(tn_array_wrap(&buffer, &handle));
  return Array(handle);
}

ENGINE_TEST("wrapped memory is not copied, and goes back with its last user", "[wrapping]") {
  Memory memory;
  const int64_t allocations = memory_stat(TN_STAT_ALLOCATIONS);
  Array x = wrap(memory.buffer());
  CHECK(memory_stat(TN_STAT_ALLOCATIONS) == allocations);
  Array row = call("slice", {x, 1, 2});
  memory.values[5] = 60;
  CHECK_VALUES(row, 4, 5, 60);

  const Array w = leaf({1, 1, 1});
  const Array product = record("multiply", {row, w});
  x = {};
  row = {};
  CHECK(memory.releases == 0);
  product.backward();
  CHECK(memory.releases == 1);
  CHECK_VALUES(w.grad(), 4, 5, 60);
}

ENGINE_TEST("no kind of write reaches wrapped memory", "[wrapping]") {
  const Array ones = call("ones", {Shape{2, 3}});
  const std::function<void(const Array&)> writes[] = {
      [](const Array& x) {
        in_place("subtract", {x, 1});
      },
      [](const Array& x) {
        x.write({0, 1, 2, 3, 4, 5});
      },
      [](const Array& x) {
        in_place("set_slice", {x, call("subtract", {x, 1}), 0, 2});
      },
      [&](const Array& x) {
        call_many("sgd_update", {x, ones, tn_arg_none(), 1.0}, 0);
      }};
  for (const auto& write : writes) {
    Memory memory;
    const Array x = wrap(memory.buffer());
    write(x);
    CHECK_VALUES(x, 0, 1, 2, 3, 4, 5);
    CHECK(std::ranges::equal(memory.values, Memory().values));
    CHECK(memory.releases == 1);
  }
}

ENGINE_TEST("wrapped memory may have any strides", "[wrapping]") {
  Memory memory;
  tn_buffer buffer = memory.buffer();
  const int64_t backwards[] = {-1, -2};
  const int64_t sliding[] = {1, 1};
  buffer.strides = sliding;
  CHECK_VALUES(call("add", {wrap(buffer), 0}), 1, 2, 3, 2, 3, 4);
  buffer.strides = backwards;
  buffer.data = &memory.values[5];
  buffer.release = nullptr;
  CHECK_VALUES(wrap(buffer), 6, 4, 2, 5, 3, 1);
}

ENGINE_TEST("a faulty buffer is refused, and stays the caller's", "[wrapping]") {
  Memory memory;
  const auto attempt_with = [&](auto change) {
    tn_buffer buffer = memory.buffer();
    change(buffer);
    tn_array out = 0;
    return tn_array_wrap(&buffer, &out);
  };
  static constexpr int64_t kWild[] = {INT64_MIN, 1};
  static constexpr int64_t kBelowZero[] = {-(int64_t{1} << 58), 1};
  const auto misalign = [](tn_buffer& b) { b.data = static_cast<const char*>(b.data) + 1; };
  CHECK_FAILS(attempt_with(misalign), TN_ERROR_ARGUMENT, "aligned");
  CHECK_FAILS(attempt_with([](tn_buffer& b) { b.data = nullptr; }), TN_ERROR_ARGUMENT, "NULL");
  CHECK_FAILS(attempt_with([](tn_buffer& b) { b.shape = nullptr; }), TN_ERROR_ARGUMENT, "shape");
  CHECK_FAILS(attempt_with([](tn_buffer& b) { b.shape = kWild; }), TN_ERROR_ARGUMENT);
  CHECK_FAILS(attempt_with([](tn_buffer& b) { b.strides = kWild; }), TN_ERROR_ARGUMENT, "stride");
  CHECK_FAILS(attempt_with([](tn_buffer& b) { b.strides = kBelowZero; }), TN_ERROR_ARGUMENT,
              "below address 0");
  CHECK_FAILS(attempt_with([](tn_buffer& b) { b.rank = -1; }), TN_ERROR_ARGUMENT, "-1");
  CHECK_FAILS(attempt_with([](tn_buffer& b) { b.dtype = 99; }), TN_ERROR_ARGUMENT, "99");
  CHECK_FAILS(attempt_with([](tn_buffer& b) { b.dtype = TN_BOOL; }), TN_ERROR_ARGUMENT, "0 or 1");
  CHECK(memory.releases == 0);
}

ENGINE_TEST("a DLPack tensor keeps its value, and outlives its array", "[wrapping]") {
  for (const uint32_t flags : {0, int{TN_DLPACK_COPY}, int{TN_DLPACK_LEGACY}}) {
    Array x = vector_of({1, 2});
    void* tensor = nullptr;
    ok(tn_array_to_dlpack(x.handle(), flags, &tensor));
    in_place("add", {x, 10});
    x = {};
    tn_array back = 0;
    ok(tn_array_from_dlpack(tensor, flags, &back));
    CHECK_VALUES(Array(back), 1, 2);
  }
  tn_array out = 0;
  void* tensor = &out;
  CHECK_FAILS(tn_array_from_dlpack(nullptr, 0, &out), TN_ERROR_ARGUMENT, "NULL");
  CHECK_FAILS(tn_array_to_dlpack(0, 0, &tensor), TN_ERROR_HANDLE);
  CHECK(tensor == nullptr);
  CHECK_FAILS(tn_array_to_dlpack(0, 4, &tensor), TN_ERROR_ARGUMENT, "flags");
}

}  // namespace
}  // namespace tenon::test
